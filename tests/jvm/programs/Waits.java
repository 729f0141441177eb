package demo;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

// Has a thread in each kind of wait for half a second. Each is named after its method.
public class Waits {
    interface Wait {
        void run() throws InterruptedException;
    }

    static final Object monitor = new Object(), signal = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static final ReentrantReadWriteLock table = new ReentrantReadWriteLock();
    static final CountDownLatch latch = new CountDownLatch(1);
    static final Semaphore permits = new Semaphore(0);

    static void enters() {
        synchronized (monitor) {
            monitor.notify();
        }
    }

    static synchronized void calls() {}

    static void locks() {
        lock.lock();
    }

    static void reads() {
        table.readLock().lock();
    }

    static void sleeps() throws InterruptedException {
        Thread.sleep(500);
    }

    static void waits() throws InterruptedException {
        synchronized (signal) {
            signal.wait(500);
        }
    }

    static void awaits() throws InterruptedException {
        latch.await();
    }

    static void acquires() throws InterruptedException {
        permits.acquire();
    }

    static Thread start(String name, Wait wait) {
        Thread thread = new Thread(() -> {
            try {
                wait.run();
            } catch (InterruptedException error) {
                throw new AssertionError(error);
            }
        }, "the thread that " + name + " ✓");
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE)
            Thread.yield();
        return thread;
    }

    static synchronized void holds() throws InterruptedException {
        lock.lock();
        table.writeLock().lock();
        synchronized (monitor) {
            start("enters", Waits::enters);
            start("calls", Waits::calls);
            start("locks", Waits::locks);
            start("reads", Waits::reads);
            start("waits", Waits::waits);
            start("awaits", Waits::awaits);
            start("acquires", Waits::acquires);
            start("sleeps", Waits::sleeps).join();
        }
        table.writeLock().unlock();
        lock.unlock();
    }

    public static void main(String[] arguments) throws InterruptedException {
        var pool = Executors.newFixedThreadPool(1, task -> new Thread(task, "the thread that getTask ✓"));
        pool.execute(() -> {});
        holds();
        latch.countDown();
        permits.release();
        pool.shutdown();
    }
}
