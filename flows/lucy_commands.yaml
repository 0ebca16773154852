description: Lucy's answer if she is asked what she remembers or told to forget. Otherwise null.

inputs: {user: string, text: string, session: string}

settings:
  asks_for_list: >-
    ^\W*(?:(?:lucy|hey|so|please|tell me|show me|list)\W+)*(?:what|everything|all)(?: do| that)? you (?:remember|know)(?: about me| of me| so far)?\W*(?:lucy\W*)?$

steps:
  - id: known
    if: inputs.text[:200] | regex_search(settings.asks_for_list, ignorecase=true)
    call: {flow: memory/list.yaml, inputs: {user: "{{ inputs.user }}", unowned: true}}
  - id: listing
    if: known
    aggregator: {over: ["{{ known }}"], text: {file: prompts/lucy_remembers.md}}

  - id: erased
    call:
      flow: memory/forget.yaml
      inputs: {user: "{{ inputs.user }}", text: "{{ inputs.text }}", session: "{{ inputs.session }}", everything: true, unowned: true}
  - id: confirmation
    if: erased
    set: >-
      {% if erased.messages or erased.facts %}Forgotten: {{ erased.facts }} fact{{ '' if erased.facts == 1 else 's' }}
      and {{ erased.messages }} message{{ '' if erased.messages == 1 else 's' }}.{% else %}I
      have kept nothing about that. To see what I have, ask "What do you remember?"{% endif %}

output: "{{ listing or confirmation }}"
