description: Tells a Slack channel of merged pull requests, new issues and failed builds.

settings:
  channel: "{{ env.GITHUB_CHANNEL | default('#dev') }}"

trigger:
  webhook:
    path: /github
    verify: {github: "{{ env.GITHUB_WEBHOOK_SECRET }}"}
    # GitHub keeps this id when it delivers an event again.
    dedupe: "{{ trigger.headers['x-github-delivery'] }}"

steps:
  - id: event
    set: "{{ trigger.headers['x-github-event'] }}.{{ trigger.body.action | default('') }}"

  - id: news
    router:
      mode: first
      routes:
        - if: event == 'pull_request.closed' and trigger.body.pull_request.merged
          steps:
            - set:
                what: Merged
                title: "{{ trigger.body.pull_request.title }}"
                url: "{{ trigger.body.pull_request.html_url }}"
        - if: event == 'issues.opened'
          steps:
            - set:
                what: New issue
                title: "{{ trigger.body.issue.title }}"
                url: "{{ trigger.body.issue.html_url }}"
        - if: event == 'workflow_run.completed' and trigger.body.workflow_run.conclusion == 'failure'
          steps:
            - set:
                what: Build failed
                title: "{{ trigger.body.workflow_run.name }}"
                url: "{{ trigger.body.workflow_run.html_url }}"

  - filter: news

  - slack.post:
      channel: "{{ settings.channel }}"
      text: "{{ news.what }} in {{ trigger.body.repository.full_name }}: <{{ news.url }}|{{ news.title }}>"
    retry: 3
