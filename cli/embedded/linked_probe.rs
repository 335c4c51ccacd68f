//! One atomic load, compiled with instrumentation, by which the linked library sees that its hooks fire.

#[unsafe(no_mangle)]
extern "C" fn threadcheck_probe() -> bool {
    std::thread::panicking()
}
