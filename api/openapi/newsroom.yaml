paths:
  /api/v1/sites/{site}/now/readers:
    parameters: &ofSite
      - {$ref: "#/components/parameters/site"}
      - &siteFilter {name: site, in: query, description: A filter., schema: {$ref: "#/components/schemas/Texts"}}
    get: &readers
      summary: Counts the readers of the last 5 minutes
      description: Takes filters, but no range.
      x-needs: read
      parameters: [&question {$ref: "#/components/parameters/question"}]
      responses:
        "200": {description: The count., content: {application/json: {schema: {$ref: "#/components/schemas/Readers"}}}}
        default: &problem {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/now/today:
    parameters: *ofSite
    get: &today
      summary: Sets today's views against a normal same weekday
      description: Takes filters, but no range.
      x-needs: read
      parameters: [*question]
      responses:
        "200": {description: The whole day., content: {application/json: {schema: {$ref: "#/components/schemas/Today"}}}}
        default: *problem
  /api/v1/sites/{site}/now/top/{thing}:
    parameters: *ofSite
    get: &live
      summary: Ranks a thing up to now, and gives each page's trend
      description: The defaults are `from=5m` and `sort=visitors`. `limit` goes to 100.
      x-needs: read
      parameters:
        - {$ref: "#/components/parameters/thing"}
        - {$ref: "#/components/parameters/sort"}
        - {$ref: "#/components/parameters/limit"}
        - *question
      responses:
        "200": {description: The rows., content: {application/json: {schema: {$ref: "#/components/schemas/LiveList"}}}}
        default: *problem
  /api/v1/sites/{site}/output/{thing}:
    parameters: *ofSite
    get: &output
      summary: Ranks authors or sections, with the articles that each published in the range
      x-needs: read
      parameters:
        - {name: thing, in: path, required: true, schema: {type: string, enum: [author, section]}}
        - {$ref: "#/components/parameters/sort"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
        - *question
      responses:
        "200": {description: The rows., content: {application/json: {schema: {$ref: "#/components/schemas/OutputRanking"}}}}
        default: *problem
  /api/v1/sites/{site}/comparison:
    parameters: *ofSite
    get: &comparison
      summary: Gives a timeline, and that of the period before it
      x-needs: read
      parameters: [{$ref: "#/components/parameters/interval"}, *question]
      responses:
        "200": {description: Both periods., content: {application/json: {schema: {$ref: "#/components/schemas/Comparison"}}}}
        default: *problem
  /api/v1/sites/{site}/standing:
    parameters: *ofSite
    get: &standing
      summary: Places an article among those of its section, by page views
      x-needs: read
      parameters:
        - {name: key, in: query, required: true, description: The article's URL., schema: {type: string}}
        - *question
      responses:
        "200": {description: Its place., content: {application/json: {schema: {$ref: "#/components/schemas/Standing"}}}}
        default: *problem
  /api/v1/customers/{customer}/now/readers:
    parameters: &ofCustomer [{$ref: "#/components/parameters/customer"}, *siteFilter]
    get: *readers
  /api/v1/customers/{customer}/now/today: {parameters: *ofCustomer, get: *today}
  /api/v1/customers/{customer}/now/top/{thing}: {parameters: *ofCustomer, get: *live}
  /api/v1/customers/{customer}/output/{thing}: {parameters: *ofCustomer, get: *output}
  /api/v1/customers/{customer}/comparison: {parameters: *ofCustomer, get: *comparison}
  /api/v1/customers/{customer}/standing: {parameters: *ofCustomer, get: *standing}
components:
  schemas:
    Readers:
      type: object
      required: [from, to, complete_through, settling, totals, active_readers, rows]
      properties:
        <<: &summary
          from: &time {$ref: "#/components/schemas/Time"}
          to: *time
          complete_through: *time
          settling: {type: boolean}
          rotating_ids: {type: boolean}
          totals: {$ref: "#/components/schemas/Figures"}
        active_readers: &count {$ref: "#/components/schemas/Count"}
        rows: {description: Each of the last 30 minutes., allOf: [{$ref: "#/components/schemas/Points"}]}
    Today:
      type: object
      required: [from, to, complete_through, settling, totals, normal_days, normal_page_views_so_far, rows]
      properties:
        <<: *summary
        normal_days: {type: integer, description: "How many of the last 4 same weekdays had views. The normal is their median."}
        normal_page_views_so_far: *count
        rows:
          type: array
          items:
            type: object
            required: [ts, page_views, normal_page_views]
            properties:
              ts: *time
              page_views: {type: integer, nullable: true, description: Null where nothing of these 15 minutes is counted yet.}
              normal_page_views: *count
    LiveList:
      type: object
      required: [from, to, complete_through, settling, totals, rows]
      properties:
        <<: *summary
        rows:
          type: array
          items:
            type: object
            properties:
              <<: &row {key: {type: string}, page_views: *count, visitors: *count, engaged_secs: *count, conversions: *count}
              metas: {$ref: "#/components/schemas/Metas"}
              trend:
                type: object
                description: Over the range, or the last hour if that is longer.
                properties:
                  from: *time
                  interval: {$ref: "#/components/schemas/Interval"}
                  page_views: {type: array, items: *count}
                  main_referrer: {type: string}
                  main_channel: {type: string}
    OutputRanking:
      type: object
      required: [from, to, complete_through, settling, totals, rows]
      properties:
        <<: *summary
        next: {type: string}
        rows:
          type: array
          items:
            type: object
            properties:
              <<: *row
              articles_published: *count
              views_per_article: {type: number, description: Of the articles published in the range.}
    Comparison:
      type: object
      required: [from, to, complete_through, settling, totals, interval, rows]
      properties:
        <<: &timeline
          <<: *summary
          interval: {$ref: "#/components/schemas/Interval"}
          rows: {$ref: "#/components/schemas/Points"}
        no_previous: {type: string, description: Why there is no previous period.}
        previous:
          type: object
          description: Its `totals_so_far` cover only as much of it as has passed of the later period.
          properties:
            <<: *timeline
            totals_so_far: {$ref: "#/components/schemas/Figures"}
    Standing:
      type: object
      required: [from, to, complete_through, settling, totals, key, among_new, articles, median_page_views]
      properties:
        <<: *summary
        key: {type: string}
        section: {type: string}
        among_new: {type: boolean, description: "It was published in the range, and is set against others that were."}
        articles: {type: integer, description: "Those read in the range, with this one. 0 if it has no section, or was not read."}
        rank: {type: integer}
        percentile: {type: integer, description: The share of the others that had fewer views.}
        median_page_views: *count
