"""Four public datasets that the fairness literature uses, each with its usual roles."""

from functools import partial
from pathlib import Path

from fairaudit import Dataset, hookimpl
from fairaudit_plugins.public_data.downloads import compas, law_school

_shipped = partial(Path, Path(__file__).parent)

ADULT = Dataset(
    name="adult",
    description="48,842 people from the 1994 US census, and whether each earned over $50,000 a year.",
    credit="Barry Becker and Ronny Kohavi (1996), UCI Machine Learning Repository, CC BY 4.0.",
    load=partial(_shipped, "adult.csv.gz"),
    defaults={
        "sensitive": ["sex", "race"],
        "label": "income",
        "positive": "income=>50K",
        "positive_is": "favorable",
        # fnlwgt is the survey's sampling weight, and says nothing about the person.
        "features": [
            "age", "workclass", "education", "education-num", "marital-status", "occupation", "relationship",
            "capital-gain", "capital-loss", "hours-per-week", "native-country",
        ],
        "wording": {
            "people": "adults",
            "positive_label": "earned over $50K",
            "negative_label": "earned $50K or less",
            "positive_decision": "were predicted to earn over $50K",
            "negative_decision": "were predicted to earn $50K or less",
        },
    },
)  # fmt: skip

GERMAN = Dataset(
    name="german",
    description="1,000 borrowers at a German bank, each rated a good or a bad credit risk.",
    credit="Hans Hofmann (1994), Statlog (German Credit Data), UCI Machine Learning Repository, CC BY 4.0.",
    load=partial(_shipped, "german.csv.gz"),
    defaults={
        # Sex cannot be recovered reliably from the codes, so the usual comparison is of those aged 25 and under.
        "sensitive": ["age:26"],
        "label": "risk",
        "positive": "risk=good",
        "positive_is": "favorable",
        "features": [
            "checking_account", "duration", "credit_history", "purpose", "amount", "savings", "employed_since",
            "installment_rate", "other_debtors", "resident_since", "property", "other_plans", "housing",
            "existing_credits", "job", "dependents", "telephone",
        ],
        "wording": {
            "people": "borrowers",
            "positive_label": "were good risks",
            "negative_label": "were bad risks",
            "positive_decision": "were predicted to be good risks",
            "negative_decision": "were predicted to be bad risks",
        },
    },
)  # fmt: skip

COMPAS = Dataset(
    name="compas",
    description="7,214 defendants in Broward County, Florida: COMPAS risk scores, and who reoffended in two years.",
    credit="ProPublica (Larson, Mattu, Kirchner and Angwin, 2016). No licence is stated.",
    load=compas,
    defaults={
        "sensitive": ["race", "sex"],
        "label": "two_year_recid",
        "score": "decile_score",
        "threshold": 5,
        "positive_is": "adverse",
        "reference": "race=Caucasian",
        "features": ["age", "juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count", "c_charge_degree"],
        "wording": {
            "people": "defendants",
            "positive_label": "reoffended",
            "negative_label": "did not reoffend",
            "positive_decision": "were flagged",
            "negative_decision": "were not flagged",
        },
    },
)

LAW_SCHOOL = Dataset(
    name="law-school",
    description="21,791 US law students: their entrance score, college grades and standardised first-year average.",
    credit="Law School Admission Council (Wightman, 1998). No licence is stated.",
    load=law_school,
    defaults={
        "sensitive": ["race", "sex"],
        "label": "ZFYA",
        "task": "regression",
        "positive_is": "favorable",
        "features": ["LSAT", "UGPA"],
        "wording": {"people": "students"},
    },
)


@hookimpl
def fairaudit_datasets() -> list[Dataset]:
    return [ADULT, GERMAN, COMPAS, LAW_SCHOOL]
