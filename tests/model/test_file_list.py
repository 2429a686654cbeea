from control_plane.model.file_list import all_files


def test_lists_that_stand_for_other_paths_differ_whichever_way_that_is_asked():
    one, same, other = all_files(["a.c"]), all_files(["a.c"]), all_files(["b.c"])
    assert (one == same, one != same) == (True, False)
    assert (one == other, one != other) == (False, True)
