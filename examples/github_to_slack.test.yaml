tests:
  - name: a merged pull request is announced
    event:
      headers: {X-GitHub-Event: pull_request}
      body:
        action: closed
        repository: {full_name: acme/shop}
        pull_request: {merged: true, title: Speed up search, html_url: "https://github.com/acme/shop/pull/7"}
    expect:
      writes:
        - slack.post:
            channel: "#dev"
            text: "Merged in acme/shop: <https://github.com/acme/shop/pull/7|Speed up search>"

  - name: one that is closed without merging is not
    event:
      headers: {X-GitHub-Event: pull_request}
      body: {action: closed, pull_request: {merged: false}}
    expect:
      writes: []

  - name: a new issue goes to the channel that the variable names
    env: {GITHUB_CHANNEL: "#triage"}
    event:
      headers: {X-GitHub-Event: issues}
      body:
        action: opened
        repository: {full_name: acme/shop}
        issue: {title: The cart is empty, html_url: "https://github.com/acme/shop/issues/8"}
    expect:
      writes:
        - slack.post: {channel: "#triage", text: {$contains: [New issue, The cart is empty]}}

  - name: a failed build is announced
    event:
      headers: {X-GitHub-Event: workflow_run}
      body:
        action: completed
        repository: {full_name: acme/shop}
        workflow_run: {name: CI, conclusion: failure, html_url: "https://github.com/acme/shop/actions/runs/9"}
    expect:
      writes:
        - slack.post: {text: {$matches: "^Build failed in acme/shop"}}

  - name: GitHub's first ping is let pass
    event: {headers: {X-GitHub-Event: ping}, body: {hook_id: 1}}
    expect:
      skipped: [slack.post]
