// Writers fight for a lock while another thread is idle. The closures are inlined into the standard library's code.
use std::sync::{Condvar, Mutex, RwLock};
use std::{thread, time::Duration};

static TABLE: RwLock<u32> = RwLock::new(0);
static IS_DONE: Mutex<bool> = Mutex::new(false);
static CHANGE: Condvar = Condvar::new();

fn main() {
    let idler = thread::spawn(|| drop(CHANGE.wait_while(IS_DONE.lock().unwrap(), |is_done| !*is_done)));
    let writers: Vec<_> = (0..3)
        .map(|_| {
            thread::spawn(|| {
                let _guard = TABLE.write().unwrap();
                thread::sleep(Duration::from_millis(100));
            })
        })
        .collect();
    for writer in writers {
        writer.join().unwrap();
    }
    *IS_DONE.lock().unwrap() = true;
    CHANGE.notify_all();
    idler.join().unwrap();
}
