"""Measure the F1 of commitment detection, the brief's recall of announcements, and thread coverage."""

import json
import re
import subprocess

import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.harness import ResultRows, Workspace, build_command, measure_process, query_frame
from benchmarks.threads import MIN_COVERAGE, SUBJECTS_FILE, compute_coverage

# Model-labelled main announcements, as regular expressions. The news score's weights were set on these.
DEVELOPMENT_ANNOUNCEMENTS = {
    "2004-05": [
        "R166 billion|3,2 million children",
        "clean running water",
        "access to electricity",
        "200 crim",
    ],
    "2007": [
        "social security (system|tax)|system of social security",
        "180 000",
        "Diamond Trader",
        "call termination",
    ],
    "2009-06": ["500 000", "four million", "public liaison|hotline", "National Health Insurance", "R787"],
    "2010": ["R846 billion", "cost of hiring", "guarantee fund", "Child.Support Grant", "system operator"],
    "2012": [
        "hundred billion",
        "new universities",
        "guarantee fund|fund will start",
        "83 000",
        "port charges",
    ],
    "2015": [
        "12 000 h",
        "Foreign nationals",
        "R23 billion",
        "9 600",
        "30% of",
        "nine.point",
        "15 000 artisans",
    ],
    "2017": [
        "minimum wage",
        "Mining Company of South",
        "30 per ?cent",
        "Property Practitioners",
        "Competition Act",
    ],
    "2018": [
        *("expropriation", "Jobs Summit", "Investment Conference", "minimum wage", "size of national"),
        *("Inquiry into Tax", "free higher education"),
    ],
    "2020": [
        *("sovereign wealth", "state bank", "good financial standing", "1% of the budget"),
        *("University of Science", "Section 34|emergency power", "700.000 hectares"),
    ],
    "2022": [
        *("R350", "100 days", "12 000 new police", "red tape", "bounce.back", "cannabis"),
        "end the national state of disaster",
    ],
    "2026": [
        *("SANDF", "Water Crisis Com", "R156", "5 500", "foot-and-mouth|million cattle", "Whistle-Blower"),
        *("redesign the grant", "R54 billion", "load reduction", "transmission entity", "R1 trillion"),
    ],
    "2006": ["R372 billion", "JIPSA", "bucket toilets", "willing.buyer", "eliminating fees"],
    "2011": ["jobs fund", "R20 billion", "R10 billion", "R2,6 billion", "R800 million"],
    "2014-06": [
        *("5 per cent by 2019", "minimum wage", "847 billion", "six million work", "mining towns"),
        "Energy Security Cabinet|nuclear",
    ],
    "2019-02": ["three separate", "investigating directorate", "8th of May", "ECD", "tablet", "R100 bil"],
    "2023": [
        *("state of disaster", "Minister of Electricity", "tax incentive"),
        *("SRD|Social Relief", "R2 trillion", "R400 billion"),
    ],
    "2001": [
        *("listing of Telkom", "R6 billion", "managed liberalisation|Independent Power", "R1,3 billion"),
        *("Immigration laws", "30 000 reservists"),
    ],
    "2002": [
        *("old age pensions", "land restitution process", "under a tree", "Empowerment Council"),
        *("growth summit", "Observer Mission"),
    ],
    "2009-02": ["R690", "child support grant to", "date of the elections", "Alternatives to layoffs"],
    "2014-02": ["6 million work", "shale gas|final regulations", "tender board", "75% of", "4.6 million"],
}
# Their briefs were never read. Their total was used a few times to choose between versions of the rules.
VALIDATION_ANNOUNCEMENTS = {
    "1995": [
        *("holding our local government elections", "launching a very important body"),
        *("three-year agreement|large wage", "gone out to the Minister|new Police Service"),
        "Labour Relations Bill",
    ],
    "1998": [
        *("retrenchment", "further increase", "Director of Public Prosecutions", "R3 billion"),
        *("legislation on ethics", "child support grant", "300 thousand jobs"),
    ],
    "1999-06": [
        *("investigation unit|activation of this unit", "Swissair", "International Investment Council"),
        *("new recruits", "involving guns", "national lottery|next fourteen days"),
    ],
    "2000": [
        *("Labour Relations Act", "inflation targets", "International Investment Council"),
        *("Congress against Racism", "Rural Development Programme", "non-compliant tax"),
    ],
    "2003": [
        *("expanded public works", "age of 14", "R100 billion", "phase out SANDF", "Iraq"),
        *("community development workers", "enabling piece of legislation|Transformation Charter"),
    ],
}
# Listed before any brief was read. No weight or cue was chosen on them.
HELD_OUT_ANNOUNCEMENTS = {
    "2005": [
        "discharged from active service|our next Chief Justice",
        "R180-billion|capital investment programme of government",
        "new National Skills Development Strategy|R21,9 billion",
        "system of exemptions|simpler and streamlined system",
        "salaries of educators|salaries of members of the police|more resources will be added",
        "Agricultural Credit Scheme|capital of R1-billion",
        "thorough review of the functioning of the government",
    ],
    "2008": [
        "campaign for energy efficiency|efficient lighting|government buildings to reduce"
        "|Power Conservation Programme|gas turbine projects|Energy Champions|its build programme",
        "suite of Apex Priorities|24 Apex Priorities|means to implement the Apex Priorities",
        "implement the Industrial Policy Action Plan|R5 billion in tax incentives",
        "National War Room|households and individuals in dire need",
        "equalising the age of eligibility",
        "transformed criminal justice|new co-ordinating and management structure",
        "Directorate of Special Operations",
    ],
    "2013": [
        "study of our current tax policies|mining royalties regime",
        "willing buyer, willing seller",
        "re-opening of the lodgement|exceptions to the June 1913 cut-off",
        "Presidential Remuneration Commission|first priority should be teachers",
        "youth employment incentives|sign the Accord",
        "incidents of violent protest|prioritised roll",
        "National Health Insurance Fund|600 private medical practitioners",
    ],
    "2016": [
        "Overseas trips will be curtailed|sizes of delegations|restrictions on conferences"
        "|budget vote dinners",
        "maintenance of two capitals",
        "9.600 megawatts|true cost of building modern nuclear|only procure nuclear",
        "Presidential Review Commission|immediate rationalisation|will be phased out",
        "One Stop Shop|fast-track the implementation of this service|Committee on Investment Promotion",
        "Ketlaphela|supply of anti-retroviral",
    ],
    "2019-06": [
        "Special Appropriation Bill|R230 billion",
        "new Chief Executive Officer|Chief Restructuring Officer",
        "two million (more young people|new jobs)",
        "five fundamental goals|will go hungry|read for meaning|violent crime (will be|is at least) halved",
        "reaffirm this constitutional mandate",
        "spectrum licensing process",
    ],
    "2021": [
        "Grant of R350",
        "extend the COVID-19 TERS",
        "now use the Johnson|nine million doses|80.000 doses|500.000 Johnson|(12|20) million vaccine doses",
        "2.000 megawatts|11.800 MW|Bid Window 5",
        "embedded generation",
        "Anti-Corruption Advisory Council",
        "land and agrarian reform agency",
    ],
}
_ANNOUNCEMENTS = {
    "Announcements of development addresses": DEVELOPMENT_ANNOUNCEMENTS,
    "Announcements of validation addresses": VALIDATION_ANNOUNCEMENTS,
    "Announcements of held-out addresses": HELD_OUT_ANNOUNCEMENTS,
}
DEVELOPMENT_MANIFESTOS = (2004, 2014)


def measure_promises(workspace: Workspace) -> ResultRows:
    files = workspace.data_directory / "sona", workspace.data_directory / "arrival/sona-2026.txt"
    home = workspace.create_home("briefs", 'grid = "quick"', "add", *files)
    measure_process(build_command(home, "run"))
    for name, speeches in _ANNOUNCEMENTS.items():
        is_named = []
        for speech, patterns in speeches.items():
            items = json.loads(
                subprocess.check_output(build_command(home, "brief", speech, "--format", "json"))
            )
            is_named += [
                any(re.search(f"(?i){pattern}", item["text"]) for item in items) for pattern in patterns
            ]
        yield name, f"{sum(is_named)} of {len(is_named)}"
    subject_lists = {
        "labels/threads.csv": pd.read_csv(workspace.data_directory / "labels/threads.csv"),
        **dict(iter(pd.read_csv(SUBJECTS_FILE).groupby("split"))),
    }
    for name, subjects in subject_lists.items():
        coverage = compute_coverage(home, subjects)
        covered_count = (coverage >= MIN_COVERAGE).sum()
        yield (
            f"Subjects in one thread, {name}",
            f"{covered_count} of {len(coverage)}",
            f"mean {coverage.mean():.0%}",
        )
    yield from _measure_pledges(workspace)


def _measure_pledges(workspace: Workspace) -> ResultRows:
    file = workspace.data_directory / "other_corpora/manifesto_pledges.csv"
    home = workspace.create_home(
        "pledges", 'grid = "quick"', "import", file, "--label-column", "is_pledge", "--group-column", "year"
    )
    measure_process(build_command(home, "run"))
    rows = query_frame(
        home, "select *, sentence_id in (select sentence_id from commitments) as found from sentences"
    )
    is_development = pd.to_numeric(rows.group_id.str[-4:]).isin(DEVELOPMENT_MANIFESTOS)
    for name, subset in (
        ("Pledges, all manifestos", rows),
        ("Pledges, held-out manifestos", rows[~is_development]),
    ):
        y_true, has_modal_verb = (
            subset.speaker.str.lower() == "true",
            subset.text.str.contains(r"(?i)\b(?:will|shall)\b"),
        )
        yield (
            name,
            f"F1 {f1_score(y_true, subset.found):.3f}",
            f'any "will": {f1_score(y_true, has_modal_verb):.3f}',
        )
