{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-01, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-02, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-03, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-04, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-05, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-06, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-07, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-08, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-09, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-10, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-11, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-12, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-13, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-14, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-15, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-16, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-17, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-18, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-19, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-20, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-21, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-22, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-23, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-24, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-25, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-26, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-27, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-28, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-29, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-30, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-31, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-32, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-33, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-34, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-35, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-36, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-37, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-38, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-39, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-40, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-41, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-42, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-43, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-44, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-45, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-46, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-47, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-48, namespace: default}, spec: {region: us}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-49, namespace: default}, spec: {region: eu}}
---
{apiVersion: fleet.example.org/v1, kind: Ledger, metadata: {name: team-50, namespace: default}, spec: {region: us}}
