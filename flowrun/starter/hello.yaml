description: Greets a person, and counts their visits.

inputs:
  name: {type: string, default: world}

steps:
  - id: earlier
    store.get: {key: "visits of {{ inputs.name }}", default: 0}

  - id: visits
    store.set: {key: "visits of {{ inputs.name }}", value: "{{ earlier + 1 }}"}

output: "Hello, {{ inputs.name }}! This is visit {{ visits }}."
