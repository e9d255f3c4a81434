"""Compares the AUC on a column of text with that of TF-IDF and logistic regression.

    python bench/text.py TABLE.csv ...        needs percl, pandas and scikit-learn

Each table has two columns: the text, and one of two classes. The AUC is the mean over four folds.
Both take their defaults, and the peer is also shown with its penalty tuned by cross-validation.
"""

import sys

import pandas as pd
import percl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

for path in sys.argv[1:]:
    table = pd.read_csv(path).dropna()
    texts, y = table.iloc[:, 0], table.iloc[:, 1]
    tuned = GridSearchCV(
        LogisticRegression(max_iter=500), {"C": [0.3, 1, 3, 10]}, scoring="roc_auc"
    )
    methods = {
        "percl": (percl.TabularClassifier(), texts.to_frame()),
        "TF-IDF": (make_pipeline(TfidfVectorizer(), LogisticRegression()), texts),
        "tuned": (make_pipeline(TfidfVectorizer(), tuned), texts),
    }
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    for name, (model, x) in methods.items():
        auc = cross_val_score(model, x, y, cv=folds, scoring="roc_auc").mean()
        print(f"{path}, {len(table)} rows: {name} {auc:.4f}")
