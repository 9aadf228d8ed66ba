#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // By default, freed memory is kept for a second, and the copies of a large text add up.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    if cfg!(windows) {
        // Its main thread has a stack of 1 MiB. Commands and parsers get the 8 of other systems.
        let thread = std::thread::Builder::new().stack_size(8 << 20);
        if let Ok(running) = thread.spawn(cms_bridge::run) {
            return running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
    cms_bridge::run()
}
