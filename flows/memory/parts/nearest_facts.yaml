description: Reads the stored facts that have the keys of some new ones, or are nearest to them.

inputs:
  facts: {type: array, description: "Each {key, content}."}
  owners: {type: array, description: "Users, and null for the facts that name none."}

tables:
  Memories: {key: text}
vectors: [memories]

steps:
  - id: filters
    aggregator:
      over: "{{ inputs.owners }}"
      value: {user: "{{ item | sha256 if item else {'$exists': false} }}"}
  - id: meanings
    embed: "{{ inputs.facts | map(attribute='content') | map('truncate', 6000, true) }}"
  - id: matches
    for_each:
      in: "{{ meanings }}"
      steps:
        - vector.query: {namespace: memories, vector: "{{ item }}", top_k: 5, filter: {$or: "{{ filters }}"}}
  - id: nearest
    airtable.get: {table: Memories, ids: "{{ matches | flatten | map(attribute='metadata.id') | unique(true) }}"}
  - id: alike
    airtable.search: {table: Memories, where: {key: "{{ inputs.facts | map(attribute='key') }}"}}

output: "{{ alike + nearest }}"
