description: Makes facts findable by their words and by their meaning, and then ticks `synced`.

inputs:
  records: {type: array, description: Records of Memories.}
  vectors: {type: boolean, default: true, description: "With false, only by their words."}

tables:
  Memories: {content: long_text, key: text, synced: checkbox}
vectors: [memories]

steps:
  - id: entries
    aggregator:
      over: "{{ inputs.records }}"
      value:
        id: "{{ item.id }}"
        text: "{{ item.fields.content }}"
        tags: >-
          {{ ['user ' ~ item.fields.user if item.fields.user else 'unowned']
             + (['team ' ~ item.fields.team] if item.fields.team else []) }}
        # As in add_facts.yaml. A fact that was typed in or edited gets its key here.
        key: >-
          {{ [item.fields.user, item.fields.team, item.fields.content | lower | trim('. \n')]
             | map('string') | to_json | sha256 }}
        cues:
          id: "{{ item.id }}"
          author: "{{ item.fields.author_name | string | truncate(100) }}"
          time: "{{ (item.fields.said_at or item.fields.created_at or item.created_time) | timestamp | int }}"
        labels:
          user: "{{ item.fields.user | sha256 if item.fields.user else none }}"
          team: "{{ item.fields.team | sha256 if item.fields.team else none }}"
          type: "{{ item.fields.type or 'memory' }}"
          source: "{{ item.fields.source or 'MANUAL' }}"
          created_at: "{{ item.fields.created_at or item.created_time }}"

  - keyword.upsert:
      namespace: memory
      each: "{{ entries }}"
      id: "{{ item.id }}"
      text: "{{ item.text }}"
      tags: "{{ item.tags }}"
      metadata: "{{ item.cues }}"

  - if: inputs.vectors
    for_each:
      in: "{{ entries | batch(100) }}"
      as: batch
      steps:
        - id: meanings
          embed: "{{ batch | map(attribute='text') | map('truncate', 6000, true) }}"
        - vector.upsert:
            namespace: memories
            each: "{{ batch }}"
            id: "{{ item.id }}"
            values: "{{ meanings[loop.index0] }}"
            metadata: "{{ item.cues | combine(item.labels) }}"
        - airtable.update:
            table: Memories
            each: "{{ batch }}"
            id: "{{ item.id }}"
            fields: {key: "{{ item.key }}", synced: true}
