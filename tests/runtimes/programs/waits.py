"""Waits in every way at once, while a lock is held; then two threads fight for the interpreter lock."""
import queue
import threading
import time

lock, reentrant, event, jobs = threading.Lock(), threading.RLock(), threading.Event(), queue.SimpleQueue()


def acquires():
    lock.acquire()
    lock.release()


def enters():
    with reentrant:
        pass


def awaits_event():
    event.wait()


def awaits_job():
    jobs.get()


def joins():
    threads[0].join()


def holds():
    with lock, reentrant:
        for thread in threads:
            thread.start()
        time.sleep(0.5)


def rival():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        sum(range(100))


threads = [
    threading.Thread(target=work, name=f"thread that {work.__name__} ✓")
    for work in (acquires, enters, awaits_event, awaits_job, joins)
]
holds()
event.set()
jobs.put(None)
for each in threads:
    each.join()

rivals = [threading.Thread(target=rival) for _ in range(2)]
for each in rivals:
    each.start()
for each in rivals:
    each.join()
