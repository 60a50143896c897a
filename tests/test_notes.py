import pickle

from sigbook.notes import Note, Option, Place


def test_a_note_keeps_its_parts_through_a_process_pool_and_braces_in_them_stay_text():
    note = pickle.loads(pickle.dumps(Note("{name} needs {option}.", name="{x}", option=Option("log_x"))))
    assert note == "{x} needs log_x=True."
    assert note.worded(lambda part: getattr(part, "name", part)) == "{x} needs log_x."


def test_a_long_list_of_positions_is_cut_short():
    assert str(Place(range(10))).endswith("8, 9") and str(Place(range(11))).endswith("8, 9, …")
