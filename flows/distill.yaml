description: Turns undistilled messages into facts. Run it from cron.

settings:
  batch: "{{ env.LUCY_BATCH | default(100) | int }}" # messages a run
  owner: "{{ env.LUCY_OWNER | default('') | trim }}"

tables:
  ConversationHistory:
    {message: long_text, message_id: text, user: text, session: text, position: text, from_assistant: checkbox,
     synced: checkbox}

# A run that was cut off is finished first, with the facts that the model gave it.
unfinished: resume

steps:
  - id: requests # Lucy obeys her owner's at once, and does not log them
    retry: 3
    airtable.search:
      table: ConversationHistory
      formula: "AND(NOT({synced}), NOT({from_assistant}), {user} != '', REGEX_MATCH(LOWER({message}), 'forget|memory'))"
      sort: position
  - history.about: "{{ requests | map(attribute='fields.user') }}"
  - for_each:
      in: "{{ requests | map(attribute='fields') }}"
      steps:
        - call:
            flow: memory/forget.yaml
            inputs:
              user: "{{ item.user }}"
              text: "{{ item.message }}"
              id: "{{ item.message_id }}"
              position: "{{ item.position }}"
              session: "{{ item.session }}"

  - id: learnt
    retry: 3
    call: {flow: memory/parts/learn.yaml, inputs: {batch: "{{ settings.batch }}", heir: "{{ settings.owner }}"}}

output: "{{ learnt if learnt.messages else none }}"
