"""The `joint` scheme."""

from collections.abc import Iterator, Sequence

from grisk_cli.data.models import WeightModel
from grisk_cli.methods.joint.sampler import Problem, Sampler, fit_joint
from grisk_cli.methods.joint.study import JointStudy
from grisk_cli.methods.training import Training


def joint_fits(trainings: Sequence[Training]) -> Iterator[WeightModel]:
    """Trainings that differ only in their people share one copy of the genotypes."""
    first, studies = trainings[0], [JointStudy.of(training, "joint", "learnt") for training in trainings]
    sampler = Sampler(sweeps=first.effort * Sampler.sweeps, burn_in=first.effort * Sampler.burn_in)
    problems = [Problem(study.trait, study.basis) for study in studies]
    fits = fit_joint(studies[0].fileset, problems, first.inheritance, first.seed, sampler)
    return (study.model(*fit, seed=first.seed) for study, fit in zip(studies, fits, strict=True))


def joint(training: Training) -> WeightModel:
    return next(joint_fits([training]))
