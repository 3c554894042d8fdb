"""Prometheus's text format, as node_exporter's textfile collector reads it."""

from __future__ import annotations

from ..results import Health
from .snapshot import Snapshot
from .summary import DRIFT, PENDING


def prometheus(snapshot: Snapshot) -> str:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"gpuready_node_{name}", meaning, ["node", *labels], registry=registry)

    taken = Gauge("gpuready_status_timestamp_seconds", "When the nodes were read.", registry=registry)
    health = gauge("health", "1 for the health that the node has, and 0 for the others.", "health")
    versions = gauge("installed_info", "What is installed.", "component", "version")
    gpus = gauge("gpus", "GPUs on the bus.", "model")
    answering = gauge("gpus_answering", "GPUs that nvidia-smi lists.")
    drifted = gauge("drifted", "1 if the node differs from its plan.")
    pending = gauge("reboot_pending", "1 if the node waits for a reboot.")
    findings = gauge("findings", "Findings about the node.", "level", "rule")
    taken.set(snapshot.time.timestamp())
    for host in snapshot.summaries:
        for each in Health:
            health.labels(host.name, each).set(each == host.health)
        for component, version in host.installed.items():
            versions.labels(host.name, component, version).set(1)
        for model, count in host.gpus.items():
            gpus.labels(host.name, model).set(count)
        for problem in host.problems:
            findings.labels(host.name, problem.level, problem.rule).inc()
        # Of a node that was not read or has no plan, a 0 would be a guess.
        if host.gpus:
            answering.labels(host.name).set(host.answering)
        if host.planned:
            drifted.labels(host.name).set(any(each.level == DRIFT for each in host.problems))
            pending.labels(host.name).set(any(each.level == PENDING for each in host.problems))
    return generate_latest(registry).decode()
