"""Tests of commitment detection in imported rows."""

from datetime import date

from sona_assets.ingest.corpus_tables import build_speeches_table
from sona_assets.promises.tables import build_commitment_clauses_table, build_figures_table
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.file_builders import build_sentences, write_csv

COMMITMENTS = [
    "We will establish a harbour authority.",
    "A lighthouse fund will be launched.",
    "We will provide 500 lanterns.",
    "I have directed the harbour master to publish the tide tables.",
    "I am deploying the coast guard to Skerry.",
    "We are in the final stages of establishing a ferry company.",
    "We have committed R4 billion to the sea wall.",
    "Our target is to halve the wait for a berth by 2035.",
    "Work has begun on the construction of a second pier.",
    "We are, therefore, declaring a state of drought.",
    "I will work with the council to repeal the mooring tax.",
    "Set up a tribunal for fishing rights.",
    "Trawlers will not be allowed to fish in the bay.",
    "As I said last year, we will build six piers.",
    "They say that it is too late, but we will build seven piers.",
    "All land claims will be settled by 2035.",
    "We have set up a Harbour Council, which will report in May.",
    "We are going to spend R6 billion on piers.",
    "We have introduced a new R5 billion incentive for ports to dredge their channels.",
    "A new loan scheme is being introduced for boatyards.",
    "From April, pilots will be able to claim a subsidy of R900.",
    "It is our intention to abolish the mooring fee.",
    "It is my pleasure to announce R2 billion in tax breaks for boatyards.",
    "Government will in the current planning period allocate new berths to trawlers.",
    "We intend, within three years, to complete the sea wall.",
    "We will during this term investigate a ferry levy.",
    "We will put in place measures to enable ports to buy their own tugs.",
    "Government will honour its undertaking to set aside 30% of berths.",
]
NON_COMMITMENTS = [
    "We will succeed.",
    "The scheme is being introduced in difficult times.",
    "We completed the Harbour Master Plan to save 400 jobs.",
    "I am pleased to announce that we built 41 boats last year.",
    "I will now turn to the R2 billion Harbour Fund.",
    "On current trends, we will import 900 tonnes of salt by 2034.",
    "We will need 400 more pilots by 2035.",
    "We will collect R9 billion in dues next year, according to the auditors.",
    "We will build a better future.",
    "We will never abandon the harbour.",
    "This will improve the harbour.",
    "Will we establish a harbour authority?",
    "If the tide allows, we will launch the ferry.",
    "I hope that the mainland will build a bridge.",
    "Next year we will celebrate the establishment of the Harbour Fund.",
    "The private sector has committed to invest R3 billion in the next five years.",
    "My rival said he will establish a Space Commission this year.",
    "Last year we built 40 boats.",
    "It takes the political will to build a pier.",
    "Our critics claim we will close 40 piers by 2035.",
    "We will close 41 piers by 2035, the newspapers say.",
    "It is not true that we will sell 12 ferries.",
    "We have no plans to sell 13 ferries.",
    "At no time will we sell 14 ferries by 2035.",
    "Last year I said that we will build eight piers.",
    'The poster reads "we will build nine piers by 2035".',
    "The population will double by 2060.",
    "I am sending my best wishes to 300 pilots.",
    "The Skerry Gulls will bring home the Island Cup by 2035.",
]


def find_commitments(home, texts):
    """Import `texts` into `home`, and return the due date of each commitment by its text."""
    rows = [(text, "Quill", "2031-02-13") for text in texts]
    run_cli(home, "import", write_csv(home.parent / "rows.csv", [("text", "label", "date"), *rows]))
    sentences = build_sentences(home)
    table = build_commitment_clauses_table(
        build_speeches_table(Catalog.read(Home(home)), {}), sentences, build_figures_table(sentences)
    )
    return dict(zip(table.words, table.due_on, strict=True))


def test_only_verifiable_asserted_statements_are_commitments(home):
    assert list(find_commitments(home, COMMITMENTS + NON_COMMITMENTS)) == COMMITMENTS


def test_multi_sentence_row_yields_its_commitment_sentence_and_deadline(home):
    text = "Thank you. The sea is rough. We will open the ferry within six months. That is all."

    assert find_commitments(home, [text]) == {"We will open the ferry within six months.": date(2031, 8, 13)}
