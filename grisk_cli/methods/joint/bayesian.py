"""The `joint` scheme."""

from collections.abc import Iterator, Sequence

from grisk_cli.data.models import WeightModel
from grisk_cli.methods.joint.coding import Problem
from grisk_cli.methods.joint.sampler import fit_joint
from grisk_cli.methods.joint.study import JointStudy
from grisk_cli.methods.training import Training


def joint_fits(trainings: Sequence[Training]) -> Iterator[WeightModel]:
    """Trainings that differ only in their people share one copy of the genotypes."""
    first, studies = trainings[0], [JointStudy.of(training, "joint", "learnt") for training in trainings]
    problems = [Problem(study.trait, study.basis) for study in studies]
    fits = fit_joint(studies[0].fileset, problems, first.inheritance, first.seed, first.effort)
    return (
        study.model(weights, counts, **about, seed=first.seed)
        for study, (weights, counts, about) in zip(studies, fits, strict=True)
    )


def joint(training: Training) -> WeightModel:
    return next(joint_fits([training]))
