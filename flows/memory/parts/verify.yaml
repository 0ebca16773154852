description: Keeps the claims that the people's own words bear out, and gives each its sources.

inputs:
  claims: {type: array, description: Sentences that a model wrote.}
  messages: {type: array, description: "In order, each {id, author, text, day, said_at, order}."}

settings:
  unmatched_share: 0.25 # of a claim's words. Every name and number must have been said.
  # What it takes to retell something in the third person.
  linking: >-
    {{ "user person speaker owner name called named lives resides home hometown town based own likes
        loves enjoys prefers favorite favourite works job plans going now currently recently since
        just said says mentioned new one number old years week weekend" | keywords }}
  # A whole sentence that starts as a question, or else the clause before the question mark.
  question: >-
    (?:^|(?<=[.!?\n]))\s*(?:is|are|am|was|were|do|does|did|what|which|where|when|who|why|how)\b[^.!?\n]*\?|(?<![^.!?,;\n])[^.!?,;\n]*\?
  denial: \b(?:no|not|never|cannot|[a-z]+n['’]t|dont|doesnt|didnt)\b(?:(?!\b(?:but|and|so|because)\b)[^.,;:!?\n])*
  ending: \b(?:stopped|quit|gave up|given up|anymore|no longer|used to|left|sold|cancell?ed)\b
  denying: "{{ \"no not never longer anymore doesn don didn isn aren wasn hasn haven cannot won\" | keywords }}"

steps:
  - id: statements
    aggregator:
      over: "{{ inputs.messages }}"
      value: "{{ item | combine({'text': item.text | regex_replace(settings.question, ' ', ignorecase=true)}) }}"

  - id: singles
    aggregator:
      over: "{{ statements }}"
      value:
        messages: ["{{ item }}"]
        words: "{{ item.text | keywords }}"
        affirmed: "{{ item.text | regex_replace(settings.denial, ' ', ignorecase=true) | keywords }}"
        denies: "{{ item.text | regex_search(settings.denial ~ '|' ~ settings.ending, ignorecase=true) is not null }}"
        given: "{{ (item.author ~ ' ' ~ item.day | date('%A %d %B %m %Y')) | keywords }}"

  - id: pairs # "I have a sister." "She is called Mia."
    aggregator:
      over: "{{ singles | zip(singles[1:]) }}"
      where: item[0].messages[0].author == item[1].messages[0].author
      value:
        messages: "{{ item[0].messages + item[1].messages }}"
        words: "{{ item[0].words + item[1].words }}"
        affirmed: "{{ item[0].affirmed + item[1].affirmed }}"
        denies: "{{ item[0].denies or item[1].denies }}"
        given: "{{ item[0].given + item[1].given }}"

  - id: facts
    for_each:
      in: "{{ inputs.claims | map('trim') | select }}"
      as: content
      steps:
        - id: claim
          set:
            words: "{{ content | keywords | reject('in', settings.denying) | unique }}"
            exact: >-
              {{ content | regex_findall('\\p{Lu}\\w*|\\d+') | join(' ') | keywords
                         | reject('in', settings.linking + settings.denying) }}
            denies: "{{ content | regex_search(settings.denial, ignorecase=true) is not null }}"
        - id: support
          aggregator:
            over: "{{ singles + pairs }}"
            where: item.denies or not claim.denies
            value:
              messages: "{{ item.messages }}"
              told: "{{ claim.words | reject('in', item.given) }}"
              unsaid: >-
                {{ claim.words | reject('in', item.given)
                               | reject('in', item.words if claim.denies else item.affirmed) }}
              said: "{{ item.words }}"
        - id: passages
          aggregator:
            over: "{{ support }}"
            where: >-
              item.told | reject('in', item.unsaid) | reject('in', settings.linking)
              and not item.unsaid | select('in', claim.exact + item.said)
              and item.unsaid | reject('in', settings.linking) | length
                  <= settings.unmatched_share * item.told | length
            value: "{{ item.messages }}"
        - filter: passages
        - id: sources # each message that says it alone, or else the first pair
          set: "{{ passages | rejectattr('1', 'defined') | flatten or passages | first }}"
      collect:
        content: "{{ content }}"
        sources: "{{ sources | map(attribute='id') }}"
        author: "{{ (sources | last).author }}"
        said_at: "{{ (sources | last).said_at }}"
        order: "{{ (sources | last).order }}"

output: "{{ facts }}"
