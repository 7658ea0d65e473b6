"""The two pre-registered analysis plans. List any change to one in its `deviations`.

docs/plan.md gives the reasons for the first, and docs/replication.md for the second.
"""

from luroth.experiments.suite.analysis import (
    ENSEMBLE_MODEL,
    PRIMARY_BASELINE,
    SINGLE_SETTING_MODEL,
    AnalysisPlan,
    PrimaryQuestion,
    Verdict,
)

FIRST_PLAN = AnalysisPlan(
    questions=[
        PrimaryQuestion(
            "labels",
            "Does GLS need fewer labels than standard methods?",
            ENSEMBLE_MODEL,
            PRIMARY_BASELINE,
            {
                "better": "The GLS ensemble needs fewer labels than the best standard method.",
                "worse": "The GLS ensemble needs more labels than the best standard method.",
                "equivalent": "The GLS ensemble needs as many labels as the best standard method.",
                "unsettled": "These tables cannot tell whether the GLS ensemble needs fewer labels "
                "than the best standard method.",
            },
        ),
        PrimaryQuestion(
            "neuron",
            "Does the neuron add anything?",
            ENSEMBLE_MODEL,
            "ensemble-no-neuron",
            {
                "better": "The neurons add to the classifier: without them it does worse.",
                "worse": "The neurons harm the classifier: without them it does better.",
                "equivalent": "The neurons add nothing that matters: the same classifier does as "
                "well without them.",
                "unsettled": "These tables cannot tell whether the neurons add to the classifier.",
            },
        ),
        PrimaryQuestion(
            "chaos",
            "Does the chaos add anything?",
            ENSEMBLE_MODEL,
            "ensemble-random-steps",
            {
                "better": "The chaos adds something: random step functions do worse.",
                "worse": "The chaos does harm: random step functions do better.",
                "equivalent": "The chaos adds nothing that matters: random step functions do as "
                "well.",
                "unsettled": "These tables cannot tell chaos from random step functions.",
            },
        ),
    ],
    confidence=0.95,
    reports_small_differences=False,
    subgroup_queries={
        "with coded categories": "coded_categories > 0",
        "all measurements": "coded_categories == 0",
        "2 classes": "classes == 2",
        "3 or more classes": "classes > 2",
        "up to 15 features": "features <= 15",
        "over 15 features": "features > 15",
        "weakly correlated features": "correlation < 0.25",
        "strongly correlated features": "correlation >= 0.25",
    },
    subgroup_question_count=1,
    deviations=["The ensemble's code was made faster. None of its scores moved."],
)

# The second plan's sentence for each verdict, given a question's subject and comparator.
SENTENCE_TEMPLATES: dict[Verdict, str] = {
    "better": "{subject} is more accurate than {comparator}.",
    "slightly better": "{subject} is ahead of {comparator}, by less than 1 point.",
    "equivalent": "{subject} is as accurate as {comparator}, to within 1 point.",
    "slightly worse": "{subject} is behind {comparator}, by less than 1 point.",
    "worse": "{subject} is less accurate than {comparator}.",
    "unsettled": "{subject} is neither clearly different from {comparator}, nor clearly within 1 "
    "point.",
}
SUBJECT_BY_MODEL = {
    SINGLE_SETTING_MODEL: "GLS with one neuron setting",
    ENSEMBLE_MODEL: "The GLS ensemble",
}


def _build_question(
    name: str, title: str, model: str, baseline: str, comparator: str
) -> PrimaryQuestion:
    sentences = {
        verdict: template.format(subject=SUBJECT_BY_MODEL[model], comparator=comparator)
        for verdict, template in SENTENCE_TEMPLATES.items()
    }
    return PrimaryQuestion(name, title, model, baseline, sentences)


_SECOND_QUESTIONS = [
    _build_question(
        "labels",
        "Does GLS need fewer labels than extra trees?",
        SINGLE_SETTING_MODEL,
        PRIMARY_BASELINE,
        "extra trees with the same labels",
    ),
    _build_question(
        "neuron",
        "Does its neuron add anything?",
        SINGLE_SETTING_MODEL,
        "no-neuron-tuned",
        "the tuned classifier with no neuron",
    ),
    _build_question(
        "chaos",
        "Does its chaos add anything?",
        SINGLE_SETTING_MODEL,
        "gls-noise",
        "the same search over random noise",
    ),
    _build_question(
        "ensemble",
        "Is the ensemble ahead of extra trees?",
        ENSEMBLE_MODEL,
        PRIMARY_BASELINE,
        "extra trees with the same labels",
    ),
    _build_question(
        "ensemble-neuron",
        "Does the ensemble owe anything to its neurons?",
        ENSEMBLE_MODEL,
        "ensemble-no-neuron",
        "the same ensemble with no neuron",
    ),
]
SECOND_PLAN = AnalysisPlan(
    questions=_SECOND_QUESTIONS,
    confidence=1 - 0.05 / len(_SECOND_QUESTIONS),  # Bonferroni's correction
    reports_small_differences=True,
    subgroup_queries={
        "with categories": "coded_categories > 0",
        "without categories": "coded_categories == 0",
    },
    subgroup_question_count=len(_SECOND_QUESTIONS),
)

# In ascending order of precedence for the headline.
PLAN_BY_PART = {"explore": FIRST_PLAN, "confirm": FIRST_PLAN, "replication": SECOND_PLAN}
