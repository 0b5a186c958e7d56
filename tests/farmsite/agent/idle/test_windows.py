def test_the_missing_input_time_of_wine_is_not_taken_for_idleness(wine):
    said = wine.evaluate("from farmsite.agent.idle.reader import latest_use; print(latest_use())")
    assert "'unreadable': 'Windows gives no time for the last input'" in said


def test_the_structures_are_laid_out_as_in_the_windows_headers(wine):
    said = wine.evaluate(
        "from farmsite.agent.idle.windows import *; "
        "print(ExtendedInfo.details.offset, Details.user.offset, sizeof(SessionInfo))"
    )
    assert said.split() == ["8", "78", "24"]
