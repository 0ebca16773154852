description: Asks the model whether new facts repeat or correct the facts that are most like them.

inputs:
  new: {type: array, description: "In the order said, each {ref, content, sources, order, team}."}
  known: {type: array, description: The same for the current facts.}

settings:
  alike_from: 0.5 # the cosine below which two facts are not worth comparing
  related_from: 0.35 # the same, if they share a word that is no name, as two homes do
  repeats_from: 0.8
  pairs_per_fact: 2
  pairs_per_prompt: 10

steps:
  - id: facts
    set: "{{ inputs.known + inputs.new }}"
  - filter: facts | length > 1
  - id: meanings
    embed: "{{ facts | map(attribute='content') | map('truncate', 6000, true) }}"

  - id: pairs
    for_each:
      in: "{{ inputs.new }}"
      as: fact
      steps:
        - id: place
          set: "{{ inputs.known | length + loop.index0 }}"
        - id: words
          set: >-
            {{ fact.content | regex_replace('\\b\\p{Lu}\\w*', '') | keywords }}
        - id: others
          aggregator:
            over: "{{ facts[:place] }}"
            # What was said in one breath neither repeats nor corrects itself.
            where: item.ref != fact.ref and item.sources != fact.sources
            value:
              likeness: "{{ meanings[place] | cosine(meanings[loop.index0]) }}"
              shares_a_word: "{{ item.content | keywords | select('in', words) | length > 0 }}"
              new: "{{ fact }}"
              other: "{{ item }}"
              earlier: "{{ item if item.order <= fact.order else fact }}"
              later: "{{ fact if item.order <= fact.order else item }}"
        - id: alike
          aggregator:
            over: "{{ others }}"
            where: item.likeness >= (settings.related_from if item.shares_a_word else settings.alike_from)
      collect: "{{ (alike | sort(true, attribute='likeness'))[:settings.pairs_per_fact] }}"

  - id: measured # a fact with a name or a number that the other lacks is no repeat, whatever the model says
    aggregator:
      over: "{{ pairs | flatten }}"
      value: >-
        {{ item | combine({'may_repeat': item.likeness >= settings.repeats_from
             and not item.new.content | regex_findall('(?<!^)\\b\\p{Lu}\\w*|\\d+') | join(' ') | keywords
                                      | reject('in', item.other.content | keywords)}) }}

  - id: judged
    call: {flow: judge.yaml, inputs: {pairs: "{{ measured }}", per_prompt: "{{ settings.pairs_per_prompt }}"}}
  - id: paraphrases
    set: "{{ judged | selectattr('verdict', 'eq', 'paraphrase') }}"
  - id: contradictions
    set: "{{ judged | selectattr('verdict', 'eq', 'contradiction') }}"
  - id: rejudged # a small model does better with one pair at a time, so what matters most is asked again
    if: judged | length > 1
    call:
      flow: judge.yaml
      inputs: {pairs: "{{ contradictions + paraphrases | rejectattr('may_repeat') }}", per_prompt: 1}

  - id: repeats
    aggregator:
      over: "{{ paraphrases }}"
      where: item.may_repeat and item.new.team == item.other.team
      value: {ref: "{{ item.new.ref }}", of: "{{ item.other.ref }}"}

  - id: corrections
    aggregator:
      over: "{{ rejudged | default(contradictions) | selectattr('verdict', 'eq', 'contradiction') }}"
      value:
        ref: "{{ item.earlier.ref }}"
        by: "{{ item.later.ref }}"
        at: "{{ item.later.said_at }}"
        order: "{{ item.later.order }}"

output: {repeats: "{{ repeats or [] }}", corrections: "{{ corrections or [] }}"}
