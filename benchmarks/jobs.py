"""Every command, with the same job in Python. They run in this order, in one workspace.

It has the folder `audio`, and `many.csv`, a table that gives those clips several labels each.
"""

import re
from typing import NamedTuple

GROUP_PATTERN = "/(?P<group>[^/-]+)-"
# The last digit of a clip's number stands in for an attribute.
_ATTRIBUTE_PATTERN = GROUP_PATTERN + ".*(?P<digit>[0-9])[.]"
BUILD = f"build-manifest audio --name d --pattern '{GROUP_PATTERN}'"


class Job(NamedTuple):
    # Empty for what only Python does.
    command: str
    call: str
    # It takes over a minute on a thousand clips. No later job needs what it makes.
    slow: bool = False

    @property
    def name(self) -> str:
        return self.command.replace(" -d d", "").partition(" --pattern")[0] or self.call


# Their time depends on the files' format.
READING = [
    Job(BUILD, f"build_manifest('audio', 'd', pattern='{GROUP_PATTERN}')"),
    Job("verify -d d", "verify('d')"),
    Job("features peaks10 -d d -o f.csv", "export_features('f.csv', 'peaks10', 'd')"),
    Job("features mfcc -d d -o f.csv", "export_features('f.csv', 'mfcc', 'd')"),
]
# These and the above are in every release, so baseline.py runs them.
IN_EVERY_RELEASE = [
    Job("features timbre -d d -o f.csv", "export_features('f.csv', 'timbre', 'd')"),
    Job("audit -d d", "audit('d')"),
    Job("diff d d", "diff('d', 'd')"),
    Job("list", "inventory()"),
    Job("run recipe mfcc-svmrbf -d d", "run('mfcc-svmrbf', 'd')"),
    Job(
        "tune peaks10-svmrbf-grid -d d --split holdout",
        "tune('peaks10-svmrbf-grid', 'd', 'holdout')",
    ),
    Job(
        "show mfcc-svmrbf -d d --split cv -o p.csv",
        "show('mfcc-svmrbf', 'd', 'cv', output='p.csv')",
    ),
    Job("rerun mfcc-svmrbf -d d --split grouped", "rerun('mfcc-svmrbf', 'd', 'grouped')"),
    Job("score p.csv --name p -d d", "score('p.csv', 'p', 'd')"),
    Job("leaderboard -d d", "leaderboard('d').render()"),
    Job("leaderboard -d d -o page.html", "leaderboard('d', output='page.html')"),
    Job("explore kmeans -d d", "explore_kmeans('d')"),
    Job("explore pca -d d", "explore_pca('d', output='pca.png')"),
    Job("explore peaks -d d", "explore_peaks(dataset='d', output='peaks.png')"),
    Job("mix --name m -d d", "mix('m', 'd')"),
    Job("predict audio/hihat", "predict('audio/hihat')"),
    Job("export -d d -o d.csv", "export('d.csv', 'd')"),
    Job("export -d d --format hf --with-audio -o hf", "export('hf', 'd', 'hf', with_audio=True)"),
    Job("export -d d --format croissant -o c.json", "export('c.json', 'd', 'croissant')"),
    Job("export -d d --with-features -o d.zip", "export('d.zip', 'd', with_features=True)"),
    Job("import d.zip --name e", "import_bundle('d.zip', name='e')"),
    Job("fetch -d e --mirror audio", "fetch('e', 'audio')"),
]
OTHERS = [
    Job("", "open_dataset('d').to_pandas()"),
    Job("", "compute_features('mfcc', 'd')"),
    Job("", "to_huggingface('d')"),
    Job("build-manifest audio --name s --window 0.5", "build_manifest('audio', 's', window=0.5)"),
    Job(
        "build-manifest many.csv --audio audio --task multilabel",
        "build_manifest('many.csv', audio='audio', task='multilabel')",
    ),
    Job("run recipe mfcc-logistic -d many --split cv", "run('mfcc-logistic', 'many', 'cv')"),
    Job(
        f"build-manifest audio --name a --pattern '{_ATTRIBUTE_PATTERN}'",
        f"build_manifest('audio', 'a', pattern='{_ATTRIBUTE_PATTERN}')",
    ),
    Job(
        "derive -d a --name even --where digit=0,2,4,6,8",
        "derive('even', 'a', where='digit=0,2,4,6,8')",
    ),
    Job(
        "derive -d a --name odd --where digit=1,3,5,7,9",
        "derive('odd', 'a', where='digit=1,3,5,7,9')",
    ),
    Job(
        "run recipe mfcc-svmrbf -d even --test-on odd", "run('mfcc-svmrbf', 'even', test_on='odd')"
    ),
    Job("show mfcc-svmrbf -d odd --by digit", "show('mfcc-svmrbf', 'odd')[0].by('digit')"),
    Job("compare mfcc-svmrbf p -d d", "compare('mfcc-svmrbf', 'p', 'd')"),
    Job("leaderboard --all", "leaderboard(['d', 'odd']).render()"),
    Job("fit mfcc-svmrbf -d d -o model.zip", "fit('mfcc-svmrbf', 'd', output='model.zip')"),
    Job(
        "predict audio/hihat --model model.zip",
        "predict('audio/hihat', model=load_model('model.zip'))",
    ),
    Job("predict audio/hihat --sort-into sorted", "predict('audio/hihat', sort_into='sorted')"),
    Job("explore mp3 -d d --split holdout", "explore_mp3('d', split='holdout')"),
    Job(
        "explore robustness -d d --recipe mfcc-svmrbf --split holdout",
        "explore_robustness('d', 'mfcc-svmrbf', 'holdout')",
    ),
    Job("explore forest -d m --trees 30", "explore_forest('m', 30)"),
    Job("explore probing -d m --recipe pairs-mlp", "explore_probing('m', ['pairs-mlp'])"),
    Job("run all -d d --split holdout", "run_all('d', 'holdout')", slow=True),
    Job("reproduce -d d", "reproduce('reproduction', 'd')", slow=True),
]
ALL = READING + IN_EVERY_RELEASE + OTHERS


def functions_in(job: Job) -> set[str]:
    """Those that its call names, and not the methods of what they return."""
    return set(re.findall(r"(?<![.\w])(\w+)\(", re.sub("'[^']*'", "", job.call)))
