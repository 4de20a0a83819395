from collections import Counter, defaultdict

import pytest

from edge_app.core.settings import Rules
from edge_app.errors import SafeGapError
from fleet_app.training.corpus import label_recorded
from fleet_app.training.examples import forecast_examples, segment_examples
from fleet_app.training.splits import Origin, assign_splits, find_origins

DRIVE = "time_s,speed_kmh\n" + "".join(f"{time_s},50\n" for time_s in range(40))


def write_drives(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(DRIVE)
    return [folder / name for name in names]


def test_a_group_never_straddles_splits(tmp_path):
    names = [f"{'ab'[n // 30]}/{n}.csv" for n in range(60)]
    lines = [f"{name},{name[0]},driver{n % 20}\n" for n, name in enumerate(names)]
    (tmp_path / "index.csv").write_text("file,dataset,group\n" + "".join(lines[:45]))

    drives = label_recorded(write_drives(tmp_path, names[:45]), Rules(), 0, pytest.fail)

    splits = defaultdict(set)
    for drive in drives:
        splits[drive.origin.group].add(drive.split)
    assert len(splits) == 20
    assert Counter(map(tuple, splits.values())) == {
        ("train",): 14,
        ("validation",): 3,
        ("test",): 3,
    }


def test_the_split_does_not_depend_on_the_order_of_the_files():
    origins = [Origin("fleet", f"driver{n}") for n in range(20)]

    assert assign_splits(origins) == assign_splits(reversed(origins))


def test_without_an_index_each_file_is_a_group(tmp_path):
    origins = find_origins(write_drives(tmp_path, ["monday.csv", "van/tuesday.csv"]))

    assert origins == [Origin("your drives", "monday"), Origin("your drives", "tuesday")]


def test_an_index_row_with_no_group_is_named(tmp_path):
    (tmp_path / "index.csv").write_text("file,group\na.csv,ann\nb.csv\n")

    with pytest.raises(SafeGapError, match=r"index\.csv, line 3: the group is empty"):
        find_origins(write_drives(tmp_path, ["a.csv"]))


@pytest.mark.parametrize("folder", ["i24", "indexed"])
def test_i24_gives_no_example_to_train_or_validate_on(tmp_path, folder):
    lines = "".join(f"indexed/{n}.csv,i24,day{n}\n" for n in range(8))
    (tmp_path / "index.csv").write_text(f"file,dataset,group\n{lines}")
    paths = write_drives(tmp_path, [f"{folder}/{n}.csv" for n in range(8)])

    drives = label_recorded(paths, Rules(), 0, pytest.fail)

    assert len(segment_examples(drives, "evaluation_only", 0).targets) > 0
    for examples in (segment_examples, forecast_examples):
        assert len(examples(drives, "train", 0).targets) == 0
        assert len(examples(drives, "validation", 0).targets) == 0


def test_every_recorded_dataset_but_i24_is_in_all_three_splits(shared_data):
    splits = assign_splits(find_origins(list((shared_data / "drives").glob("*/*.csv"))))

    assert {(origin.dataset, split) for origin, split in splits.items()} == {
        ("i24", "evaluation_only"),
        *(
            (dataset, split)
            for dataset in ("hundred-car", "ngsim", "openacc")
            for split in ("train", "validation", "test")
        ),
    }
