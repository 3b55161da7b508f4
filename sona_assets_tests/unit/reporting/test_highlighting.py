from sona_assets.retrieval.highlighting import highlight_terms


def test_terms_are_highlighted_in_any_inflection():
    segments = highlight_terms(
        "Loadshedding and load-shedding cost R2 and Jobs Summits.", ["load shedding", "job summit"], ["R2"]
    )

    assert [text for text, is_marked in segments if is_marked] == [
        "Loadshedding",
        "load-shedding",
        "R2",
        "Jobs Summits",
    ]
