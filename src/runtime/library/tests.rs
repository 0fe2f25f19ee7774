use super::*;
use crate::testing;

#[test]
fn many_threads_load_one_library() {
    let runtimes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..4).map(|_| scope.spawn(testing::runtime)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    for runtime in &runtimes {
        assert_eq!((&runtime.device, &runtime.path), (&Device::Cpu, &runtimes[0].path));
        assert!(runtime.version.starts_with("1."));
        ort::session::Session::builder(&runtime.environment).unwrap();
    }
    assert!(testing::store().speech_detector().unwrap().is_file());
    assert!(testing::store().model(crate::runtime::store::WAV2VEC2).unwrap().is_dir());
}
