paths:
  /api/v1/sites/{site}/top/{thing}:
    parameters: &siteQuestion
      - {$ref: "#/components/parameters/site"}
      - {name: site, in: query, description: A filter., schema: {$ref: "#/components/schemas/Texts"}}
    get: &top
      summary: Ranks the keys of a thing
      x-needs: read
      parameters:
        - {$ref: "#/components/parameters/thing"}
        - {$ref: "#/components/parameters/sort"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/format"}
        - {$ref: "#/components/parameters/question"}
      responses: &ranking
        "200":
          description: The rows, highest first, ties by key.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Ranking"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/details/{thing}:
    parameters: *siteQuestion
    get: &details
      summary: Reports on one key of a thing
      x-needs: read
      parameters:
        - {$ref: "#/components/parameters/thing"}
        - {name: key, in: query, required: true, description: "A URL, an author's name, and so on.", schema: {type: string}}
        - {$ref: "#/components/parameters/interval"}
        - {$ref: "#/components/parameters/sort"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/format"}
        - {$ref: "#/components/parameters/question"}
      responses:
        "200":
          description: Its totals, timeline and breakdowns.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Details"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/timeline:
    parameters: *siteQuestion
    get: &timeline
      summary: Gives the figures over time
      x-needs: read
      parameters:
        - {$ref: "#/components/parameters/interval"}
        - {$ref: "#/components/parameters/format"}
        - {$ref: "#/components/parameters/question"}
      responses:
        "200":
          description: A row for each bucket, empty ones included.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Timeline"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/search:
    parameters: *siteQuestion
    get: &search
      summary: Finds articles by title, author, section and tag
      description: Without `sort`, the best match comes first.
      x-needs: read
      parameters:
        - {name: q, in: query, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/sort"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/format"}
        - {$ref: "#/components/parameters/question"}
      responses: *ranking
  /api/v1/sites/{site}/span:
    parameters: [{$ref: "#/components/parameters/site"}]
    get: &span
      summary: Gives the local dates of the first and the last event
      x-needs: read
      responses:
        "200":
          description: The dates, as reports take them. Both are absent if there is no event.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  from: {type: string, format: date}
                  to: {type: string, format: date}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/customers/{customer}/span: {parameters: [{$ref: "#/components/parameters/customer"}], get: *span}
  /api/v1/customers/{customer}/top/{thing}:
    parameters: &customerQuestion
      - {$ref: "#/components/parameters/customer"}
      - {name: site, in: query, description: A filter., schema: {$ref: "#/components/schemas/Texts"}}
    get: *top
  /api/v1/customers/{customer}/details/{thing}: {parameters: *customerQuestion, get: *details}
  /api/v1/customers/{customer}/timeline: {parameters: *customerQuestion, get: *timeline}
  /api/v1/customers/{customer}/search: {parameters: *customerQuestion, get: *search}
components:
  parameters:
    thing:
      name: thing
      in: path
      required: true
      schema:
        type: string
        enum: [page, author, section, tag, referrer, channel, campaign, country, device, visitor_type, segment, site]
    sort: {name: sort, in: query, schema: {type: string, enum: [page_views, visitors, engaged_secs, conversions]}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 20}}
    cursor: {name: cursor, in: query, description: The previous page's `next`., schema: {type: string}}
    interval: {name: interval, in: query, description: The default suits the range., schema: {$ref: "#/components/schemas/Interval"}}
    format: {name: format, in: query, description: CSV has every row., schema: {type: string, enum: [json, csv], default: json}}
    question:
      name: question
      in: query
      style: form
      explode: true
      description: >-
        Each member is a parameter of its own. A filter that is given twice means either value;
        different filters mean both.
      schema:
        type: object
        properties:
          from: {type: string, description: "A date in the site's zone, an RFC 3339 instant, or a span back from now (`30m`, `24h`, `7d`)."}
          to: {type: string, description: "A date, included, or an instant, excluded. With neither end, the range is the last 7 days."}
          pub_from: {type: string, description: Only articles published from then on.}
          pub_to: {type: string, description: Only articles published up to then.}
          page_type: {type: array, items: {type: string, enum: [post, index]}}
          page: {$ref: "#/components/schemas/Texts"}
          author: {$ref: "#/components/schemas/Texts"}
          section: {$ref: "#/components/schemas/Texts"}
          tag: {$ref: "#/components/schemas/Texts"}
          referrer: {$ref: "#/components/schemas/Texts"}
          channel: {type: array, items: {type: string, enum: [search, social, ai, email, aggregator, internal, direct, other]}}
          campaign: {$ref: "#/components/schemas/Texts"}
          country: {$ref: "#/components/schemas/Texts"}
          device: {type: array, items: {type: string, enum: [desktop, mobile, tablet, other]}}
          visitor_type: {type: array, items: {type: string, enum: [new, returning, unknown]}}
          segment: {$ref: "#/components/schemas/Texts"}
          explain: {type: boolean, description: Adds the searches that the answer needed.}
  schemas:
    Interval: {type: string, enum: [minute, 5min, hour, day, week, month]}
    Figures:
      type: object
      additionalProperties: false
      required: [page_views, visitors, engaged_secs, conversions]
      properties: &figures
        page_views: {$ref: "#/components/schemas/Count"}
        visitors: {$ref: "#/components/schemas/Count"}
        engaged_secs: {$ref: "#/components/schemas/Count"}
        conversions: {$ref: "#/components/schemas/Count"}
    Rows:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [key, page_views, visitors, engaged_secs, conversions]
        properties:
          <<: *figures
          key: {type: string}
          metas: {$ref: "#/components/schemas/Metas"}
    Points:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [ts, page_views, visitors, engaged_secs, conversions]
        properties:
          <<: *figures
          ts: {type: string, format: date-time, description: "The bucket's start, with the site's offset."}
    Step:
      type: object
      required: [step, ms]
      properties:
        step: {type: string}
        projection: {type: string}
        indices: {type: array, nullable: true, items: {type: string}}
        ms: {type: number}
    Timeline:
      type: object
      additionalProperties: false
      required: [from, to, complete_through, settling, totals, interval, rows]
      properties:
        <<: &summary
          from: {type: string, format: date-time, description: The start of the range that was used.}
          to: {type: string, format: date-time, description: "Its end, excluded."}
          complete_through: {type: string, format: date-time, description: Acknowledged events are included up to this time.}
          settling: {type: boolean, description: Late events or corrections in the range are being applied.}
          totals: {$ref: "#/components/schemas/Figures"}
          explain: {type: array, items: {$ref: "#/components/schemas/Step"}}
        interval: {$ref: "#/components/schemas/Interval"}
        rows: {$ref: "#/components/schemas/Points"}
    Ranking:
      type: object
      additionalProperties: false
      required: [from, to, complete_through, settling, totals, rows]
      properties:
        <<: *summary
        rows: {$ref: "#/components/schemas/Rows"}
        next: {type: string, description: The cursor of the next page. Absent on the last.}
    Details:
      type: object
      additionalProperties: false
      required: [from, to, complete_through, settling, totals, key, interval, timeline, breakdowns]
      properties:
        <<: *summary
        key: {type: string}
        metas: {$ref: "#/components/schemas/Metas"}
        interval: {$ref: "#/components/schemas/Interval"}
        timeline: {$ref: "#/components/schemas/Points"}
        breakdowns: {type: object, additionalProperties: {$ref: "#/components/schemas/Rows"}}
