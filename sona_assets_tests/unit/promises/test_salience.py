"""Tests of the news score, on pairs of commitments that differ in one respect."""

import pytest

from sona_assets.promises.commitments import find_commitment_clauses
from sona_assets_tests.helpers.link_tables import build_link_table


def compute_score(text):
    (score,) = set(build_link_table({2031: [text]}).news_score)
    return score


@pytest.mark.parametrize(
    ("major", "minor"),
    [
        ("We will redesign the crew grant this year.", "We will redesign the crew manual this year."),
        ("We will build 40 clinics this year.", "We will build 40 facilities this year."),
        ("We will abolish night sailings by 2033.", "We will review night sailings by 2033."),
        ("We will immediately close the old pier.", "We will duly close the old pier."),
        ("We will build 40 clinics this year.", "We will continue to build 40 clinics this year."),
        ("We will build 40 clinics this year.", "We will build 40 clinics for SADC this year."),
        ("We will give every child a life jacket by 2033.", "We will give the crew a life jacket by 2033."),
        ("I will publish the five harbour tariffs.", "I will set out the five harbour tariffs."),
        ("I am deploying 300 divers to the reef.", "I am hosting 300 divers at the reef."),
        ("We will establish a Harbour Safety Agency.", "We will establish a Harbour Safety Framework."),
    ],
)
def test_major_commitment_scores_higher(major, minor):
    assert compute_score(major) > compute_score(minor)


@pytest.mark.parametrize(
    "text",
    [
        "Cabinet has approved a second ferry route to Skerry.",
        "The rules on night sailings have been gazetted.",
        "A decision has been taken on the sale of the old pier.",
        "Our target for the decade is that 9 000 pilots qualify.",
        "The harbour board will oversee the ferries.",
    ],
)
def test_plan_or_decision_has_a_score_without_being_a_commitment(text):
    assert compute_score(text) is not None


@pytest.mark.parametrize(
    "text",
    [
        "The harbour was busy all winter.",
        "To date, 30 applications have been approved.",
        "We took a decision in 2019 on the old pier.",
        "Critics claim that Cabinet has approved a second ferry route.",
        "Cabinet has not approved a second ferry route.",
    ],
)
def test_report_or_denial_has_no_score(text):
    assert build_link_table({2031: [text, "We will build 40 clinics."]}).query("text == @text").empty


def test_decision_with_a_clause_is_a_commitment_unless_it_is_negated():
    assert find_commitment_clauses("Government has decided that we must close the old pier.", False)
    assert not find_commitment_clauses("Government has decided that we must not close the old pier.", False)


def test_later_speech_changes_no_score():
    speech = ["We will establish a Harbour Safety Agency.", "We will build 40 clinics this year."]

    scores, later_scores = (
        dict(build_link_table(texts).query("year == 2031")[["text", "news_score"]].to_numpy())
        for texts in ({2031: speech}, {2031: speech, 2032: speech})
    )

    assert scores == later_scores
