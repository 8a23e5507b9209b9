"""Enforces the test cluster's NetworkPolicies with nftables, as a network plugin would. It runs on the node.

Like some real plugins, it leaves a new pod open until it has heard of it. It knows only what the manifests use: labels
to match, peers in the same namespace, and TCP ports. It overlooks a policy that is annotated `ignored`.
"""

import json
import os
import subprocess
import threading

KINDS = {"pods": "/api/v1", "networkpolicies": "/apis/networking.k8s.io/v1"}


def chosen(selector, namespace, pods):
    wanted = selector.get("matchLabels", {}).items()
    return [
        pod["status"]["podIP"]
        for pod in pods
        if pod["metadata"]["namespace"] == namespace
        and pod["status"].get("podIP")
        and pod["status"]["phase"] in ("Pending", "Running")
        and wanted <= pod["metadata"].get("labels", {}).items()
    ]


def rules(direction, pods, policies):
    peers_key, own, other = ("from", "daddr", "saddr") if direction == "ingress" else ("to", "saddr", "daddr")
    allowed, isolated = [], []
    for policy in policies:
        namespace, spec = policy["metadata"]["namespace"], policy["spec"]
        if "ignored" in policy["metadata"].get("annotations", {}) or direction.title() not in spec["policyTypes"]:
            continue
        if not (selected := chosen(spec["podSelector"], namespace, pods)):
            continue
        isolated.append(f"ip {own} {listed(selected)} drop")
        for rule in spec.get(direction, ()):
            peers = [ip for peer in rule.get(peers_key, ()) for ip in chosen(peer["podSelector"], namespace, pods)]
            if peers or peers_key not in rule:
                ports = f"tcp dport {listed(each['port'] for each in rule['ports'])}" if "ports" in rule else ""
                among = f"ip {other} {listed(peers)}" if peers else ""
                allowed.append(f"ip {own} {listed(selected)} {among} {ports} return")
    return "\n".join(["ct state established,related return", *allowed, *isolated])


def listed(values):
    return "{" + ",".join(sorted(set(map(str, values)))) + "}"


def ruleset(pods, policies):
    return f"""
        flush ruleset
        table ip policies {{
            chain egress {{ {rules("egress", pods, policies)}; }}
            chain ingress {{ {rules("ingress", pods, policies)}; }}
            chain forward {{ type filter hook forward priority 0; jump egress; jump ingress; }}
            chain input {{ type filter hook input priority 0; jump egress; }}
        }}
    """


def follow(kind, known, changed):
    command = ["kubectl", "get", "--raw", f"{KINDS[kind]}/{kind}?watch=1&resourceVersion=0"]
    for event in map(json.loads, subprocess.Popen(command, stdout=subprocess.PIPE).stdout):
        if event["type"] == "ERROR":
            break
        known[event["object"]["metadata"]["uid"]] = event["object"]
        if event["type"] == "DELETED":
            del known[event["object"]["metadata"]["uid"]]
        changed.set()
    # The rules stay as they are until this has been started again.
    os._exit(1)


def main():
    known, changed, applied = {kind: {} for kind in KINDS}, threading.Event(), None
    for kind in KINDS:
        threading.Thread(target=follow, args=(kind, known[kind], changed), daemon=True).start()
    while changed.wait():
        changed.clear()
        pods, policies = (list(known[kind].values()) for kind in KINDS)
        if pods and policies and (wanted := ruleset(pods, policies)) != applied:
            subprocess.run(["nft", "--file", "-"], input=(applied := wanted), text=True, check=True)


if __name__ == "__main__":
    main()
