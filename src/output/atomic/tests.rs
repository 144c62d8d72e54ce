//! Each case runs with nameless files and with hidden ones. Full disks are injected.

use std::time::Duration;

use super::*;
use crate::output::directory::OutputFolder;

/// The calls of this system, and those of one without nameless files.
const WAYS: [FileCalls; 2] =
    [SYSTEM_CALLS, FileCalls { create_nameless: |_| None, ..SYSTEM_CALLS }];

fn over_quota(_: &File) -> io::Result<()> {
    Err(ErrorKind::QuotaExceeded.into())
}

/// Each way, with a quota that shows only at the close or only at the sync.
fn failing_ways() -> impl Iterator<Item = FileCalls> {
    WAYS.into_iter().flat_map(|way| {
        [FileCalls { check_close: over_quota, ..way }, FileCalls { sync: over_quota, ..way }]
    })
}

fn start(path: &Path, way: FileCalls, contents: &str) -> AtomicFile {
    let mut file = AtomicFile::open(path, way).unwrap();
    file.write_all(contents.as_bytes()).unwrap();
    file
}

/// A queue that only its number of files can fill, so that no test depends on the time.
fn queue_of(most_files: usize, folder: &Path) -> PublishQueue {
    let mut queue = PublishQueue::new(folder);
    queue.most_files = most_files;
    queue.longest_wait = Duration::MAX;
    queue
}

fn entries(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn appears_whole_or_not_at_all() {
    for way in WAYS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x".repeat(255));
        drop(start(&path, way, "lost"));
        assert_eq!(entries(folder.path()), 0);

        start(&path, way, "old").commit().unwrap();
        drop(start(&path, way, "lost"));
        let new = start(&path, way, "new");
        assert_eq!(read(&path), "old");
        new.commit().unwrap();
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("new", 1));
    }
}

#[test]
fn a_prepared_file_changes_nothing_until_it_is_published() {
    for way in WAYS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        drop(start(&path, way, "lost").prepare().unwrap());
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("old", 1));

        let prepared = start(&path, way, "new").prepare().unwrap();
        // Another run must not take the hidden file for an abandoned one.
        drop(AtomicFile::create(&path).unwrap());
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("old", 2));
        prepared.publish().unwrap();
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("new", 1));
    }
}

#[test]
fn a_failed_close_or_sync_keeps_the_old_file() {
    for way in failing_ways() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        let message = start(&path, way, "new").prepare().unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot write {}: ", path.display())), "{message}");
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("old", 1));
    }
}

#[test]
fn a_failed_close_or_sync_in_a_queue_keeps_the_old_files() {
    for way in failing_ways() {
        let folder = tempfile::tempdir().unwrap();
        let [good, bad] = ["good", "bad"].map(|name| folder.path().join(name));
        fs::write(&good, "old").unwrap();
        fs::write(&bad, "old").unwrap();
        let mut queue = queue_of(2, folder.path());
        // This is how the queue works once a sync of the whole file system has failed.
        queue.file_system = None;
        queue.add(start(&good, SYSTEM_CALLS, "new")).unwrap();
        let message = queue.add(start(&bad, way, "new")).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot write {}: ", bad.display())), "{message}");
        assert_eq!(read(&good), "old");
        queue.publish_all().unwrap();
        assert_eq!((read(&bad).as_str(), entries(folder.path())), ("old", 2));
    }
}

#[test]
fn queued_files_are_published_in_batches_with_the_promised_size_and_time() {
    for way in WAYS {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "b", "c", "d"].map(|name| folder.path().join(name));
        let published = || paths.iter().filter(|path| path.exists()).count();
        let mut queue = queue_of(3, folder.path());
        let mut promised = Vec::new();
        for (path, expected) in paths.iter().zip([0, 0, 3, 3]) {
            promised.push(queue.add(start(path, way, "new")).unwrap());
            assert_eq!(published(), expected);
        }
        queue.publish_all().unwrap();
        assert_eq!(entries(folder.path()), 4);
        for (path, promised) in paths.iter().zip(promised) {
            assert_eq!((read(path).as_str(), promised.len()), ("new", 3));
            assert_eq!(path.metadata().unwrap().modified().unwrap(), promised.modified().unwrap());
        }
    }
}

#[test]
fn a_queue_is_published_when_it_is_large_or_old() {
    let folder = tempfile::tempdir().unwrap();
    let [large, late] = ["large", "late"].map(|name| folder.path().join(name));
    let mut queue = queue_of(100, folder.path());
    let mut sparse = start(&large, SYSTEM_CALLS, "");
    sparse.seek(SeekFrom::Start(64 << 20)).unwrap();
    sparse.write_all(b"end").unwrap();
    queue.add(sparse).unwrap();
    assert!(large.exists());
    queue.longest_wait = Duration::ZERO;
    queue.add(start(&late, SYSTEM_CALLS, "")).unwrap();
    assert!(late.exists());
}

#[test]
fn a_folder_that_is_dropped_keeps_only_its_finished_files() {
    let root = tempfile::tempdir().unwrap();
    let mut folder = OutputFolder::create(root.path()).unwrap();
    let [finished, unfinished] = ["sub/a", "sub/b"].map(|name| folder.root().join(name));
    let mut file = folder.create_file(&finished).unwrap();
    assert_eq!(file.folder(), finished.parent());
    file.write_all(b"whole").unwrap();
    folder.add(file).unwrap();
    folder.create_file(&unfinished).unwrap().write_all(b"half").unwrap();
    drop(folder);
    assert_eq!((read(&finished).as_str(), entries(&root.path().join("sub"))), ("whole", 1));
}

#[cfg(unix)]
#[test]
fn a_stream_has_no_folder_and_is_never_synced() {
    let never_synced = FileCalls { sync: over_quota, ..SYSTEM_CALLS };
    let stream = || start(Path::new("/dev/null"), never_synced, "text");
    assert_eq!(stream().folder(), None);
    stream().commit().unwrap();
    queue_of(1, tempfile::tempdir().unwrap().path()).add(stream()).unwrap();
}

#[test]
fn concurrent_writers_each_commit_their_own_bytes() {
    for way in WAYS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let (first, second) = (start(&path, way, "first"), start(&path, way, "second"));
        write_atomically(&path, b"third").unwrap();
        second.commit().unwrap();
        assert_eq!(read(&path), "second");
        first.commit().unwrap();
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("first", 1));
    }
}

#[test]
fn removes_what_a_killed_run_left() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let abandon = |index| fs::write(hidden::names(&path).nth(index).unwrap(), "half").unwrap();
    abandon(5);
    write_atomically(&path, b"whole").unwrap();
    assert_eq!(entries(folder.path()), 1);
    for way in WAYS {
        abandon(0);
        let mut queue = queue_of(1, folder.path());
        queue.add(start(&path, way, "1")).unwrap();
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("1", 1));
    }
}

#[test]
fn refuses_at_once_what_cannot_be_written() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("missing/out"), folder.path().to_owned(), PathBuf::new()] {
        let message = AtomicFile::create(&path).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot write {}: ", path.display())), "{message}");
    }
}

#[cfg(unix)]
#[test]
fn keeps_modes_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    for way in WAYS {
        let folder = tempfile::tempdir().unwrap();
        let [plain, real, link] = ["plain", "real", "link"].map(|name| folder.path().join(name));
        fs::write(&plain, "").unwrap();
        symlink("real", &link).unwrap();
        start(&link, way, "old").commit().unwrap();
        assert_eq!(mode(&real), mode(&plain));

        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        start(&link, way, "new").commit().unwrap();
        assert_eq!((read(&real).as_str(), mode(&real), link.is_symlink()), ("new", 0o640, true));
    }
}

#[cfg(unix)]
#[test]
fn refuses_a_loop_of_links() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("loop");
    std::os::unix::fs::symlink("loop", &path).unwrap();
    assert!(AtomicFile::create(&path).is_err());
}
