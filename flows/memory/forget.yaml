description: If a message asks to forget something, erases that. Otherwise it yields null.

inputs:
  user: {type: string, description: Who wrote it.}
  text: {type: string, description: The message.}
  id: {type: string, required: false, description: "Its id, if it was ingested. It is erased too."}
  position: {type: string, required: false, description: "Its row's position. Later messages are kept."}
  session: {type: string, required: false, description: Where "that" was said.}
  everything: {type: boolean, default: false, description: Whether "forget everything" is obeyed.}
  unowned: {type: boolean, default: false, description: Count the rows that name no user as theirs.}

settings:
  # The sentence that asks. "Don't forget", "I always forget" and "forget it" do not.
  request: >-
    (?:^|[.!?\n,;]\s)\W*(?:(?:lucy|hey|hi|ok|okay|oh|and|but|so|now|also|just|actually|sorry|wait|please|(?:can|could|would|will) you|i(?: want| need| would like|['’]d like) you to)\W+)*(?:forget\b(?!\W+(?:about )?it\b)|(?:delete|erase|remove)\b(?=[^.!?\n]* from your memory))((?:[^.!?\n]|\.(?=\S))*)\W*(?:(?:please|thanks|thank you)\W*)?$
  that: >-
    ^\W*(?:about )?(?:that|this|(?:that|my|the) last (?:one|message)|what i (?:just )?(?:said|told you|wrote)|(?:that )?i (?:ever )?(?:said|told you|mentioned) (?:that|this))(?:\W+(?:please|now|lucy|thanks|from your memory))*\W*$
  all: >-
    ^\W*(?:about )?(?:everything|all)(?: (?:that )?(?:you (?:know|remember)|i(?: have|['’]ve)? (?:ever )?(?:said|told you)))?(?: about me)?(?:\W+(?:please|now|lucy|from your memory))*\W*$
  filler: "{{ 'everything anything said say told tell wrote mentioned know remember memory fact thing ever just please now lucy thanks' | keywords }}"

tables:
  ConversationHistory:
    {message: long_text, message_id: text, user: text, session: text, position: text, from_assistant: checkbox}

subjects: "{{ inputs.user }}"

steps:
  - if: not inputs.user | trim
    fail: The input "user" is empty. Say who wrote the message.
  - id: asked
    set: "{{ inputs.text[-500:] | regex_search(settings.request, ignorecase=true) }}"
  - filter: asked and asked | trim(' ,')

  - id: request
    set:
      is_all: "{{ asked | regex_search(settings.all, ignorecase=true) is not null }}"
      is_that: "{{ asked | regex_search(settings.that, ignorecase=true) is not null }}"
      lead: "{{ inputs.text | regex_replace(settings.request, '', ignorecase=true) }}"
  - filter: inputs.everything or not request.is_all

  - id: previous # "that" is the message before, unless this one has told something itself
    if: request.is_that and request.lead | keywords | reject('in', settings.filler) | length < 2
    airtable.search:
      table: ConversationHistory
      formula: >-
        AND({user} = '{{ inputs.user }}', {session} = '{{ inputs.session }}', NOT({from_assistant})
        {% if inputs.position %}, {position} < '{{ inputs.position }}'{% endif %})
      sort: -position
      limit: 1

  - id: topic # after a question, "that" is also what the question was about
    set: >-
      {{ asked if not request.is_that else request.lead if previous is null
         else previous | map(attribute='fields.message') | map('trim') | select('endswith', '?') | first }}
  - id: words
    set: "{{ topic | keywords | reject('in', settings.filler) }}"

  - id: found
    if: words and not request.is_all
    call:
      flow: recall.yaml
      inputs: {user: "{{ inputs.user }}", query: "{{ topic }}", limit: 500, unowned: "{{ inputs.unowned }}", details: true}
  - id: earlier
    aggregator:
      over: "{{ found }}"
      where: item.id != inputs.id and (not inputs.position or item.time | time(zone='UTC') | string <= inputs.position)
  - id: by_words
    aggregator:
      over: "{{ earlier }}"
      where: not words | reject('in', item.text | keywords)

  - id: nearest
    aggregator:
      over: "{{ earlier }}"
      where: item.kind != 'reply' and not item.text | trim is endswith('?')
  - id: verdicts
    if: nearest and not nearest | select('in', by_words)
    retry: 3
    for_each:
      in: "{{ nearest[:5] }}"
      as: note
      steps:
        - id: answer
          completion:
            prompt: {file: prompts/about.md}
            schema: {type: object, properties: {answer: {type: string, enum: ["no", "yes"]}}, required: [answer]}
        - filter: answer.answer == 'yes'
      collect: "{{ note }}"

  - id: meant
    set: "{{ by_words + (verdicts or []) }}"
  - id: erased
    call:
      flow: erase.yaml
      inputs:
        user: "{{ inputs.user }}"
        unowned: "{{ inputs.unowned }}"
        # A fact stands for its messages, so that what else they told is kept.
        ids: >-
          {{ none if request.is_all
             else meant | map(attribute='id')
                        | reject('in', meant | selectattr('kind', 'eq', 'fact') | map(attribute='sources') | flatten)
                  + previous | map(attribute='fields.message_id') + [inputs.id] | select }}

output: "{{ erased }}"
