#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // By default, freed memory is kept for a second, and the copies of a large text add up.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    cms_bridge::run()
}
