from snowdock.localstack.folder import WatchedFolder


def test_a_file_is_reported_once_it_stops_growing_and_again_when_it_changes(tmp_path):
    watched, file = WatchedFolder(tmp_path), tmp_path / "a.csv"
    scans = []
    for content in ("1", "12", None, None, "123", None):
        if content:
            file.write_text(content)
        scans.append(watched.finished_files())
    assert scans == [[], [], [file], [], [], [file]]


def test_hidden_and_lock_files_are_left_alone(tmp_path):
    for name in (".DS_Store", "prices/~$book.xlsx", ".git/config", "prices/book.xlsx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    watched = WatchedFolder(tmp_path)
    watched.finished_files()
    assert watched.finished_files() == [tmp_path / "prices/book.xlsx"]
