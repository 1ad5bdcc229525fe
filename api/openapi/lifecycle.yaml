paths:
  /api/v1/status:
    get:
      summary: Sums up lag, dirty buckets, rejected events and indices
      x-needs: admin
      responses:
        "200":
          description: The status. A part that does not answer is a warning.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Status"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tier:
    post:
      summary: Drops, creates, moves and merges indices as the policy says
      x-needs: admin
      parameters:
        - {name: dry_run, in: query, description: Changes nothing., schema: {type: boolean}}
        - {name: no_merge, in: query, schema: {type: boolean}}
        - {name: drop_lost, in: query, description: "Drops the indices that lack a shard, to have them rebuilt.", schema: {type: boolean}}
      responses:
        "200":
          description: >-
            One JSON line for each step as it ends: `{"step": {"action", "index", "reason", "bytes", "error"}, "steps": n}`.
            The last line has no `step`, and has `error` if the run is incomplete.
          content:
            application/x-ndjson: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/policy:
    get:
      summary: Shows the installation's tiering policy
      x-needs: admin
      responses: &policy
        "200":
          description: Every setting in force.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Policy"}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      summary: Changes some settings of the installation's policy
      x-needs: admin
      requestBody: &changes
        required: true
        description: The value `default` takes a setting back.
        content:
          application/json: {schema: {$ref: "#/components/schemas/Policy"}}
      responses: *policy
  /api/v1/customers/{customer}/policy:
    parameters: [{$ref: "#/components/parameters/customer"}]
    get:
      summary: Shows a customer's tiering policy
      x-needs: admin
      responses: *policy
    patch:
      summary: Overrides some settings for a customer
      x-needs: admin
      requestBody: *changes
      responses: *policy
  /api/v1/rebuilds:
    post:
      summary: Starts a rebuild, or finds the same one under way
      x-needs: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [action]
              properties:
                action: {$ref: "#/components/schemas/RebuildAction"}
                site: {type: string, description: Required for `set`. With no site and no customer the job is for every site.}
                customer: {type: string, description: Required for `isolate` and `share`.}
                timezone: {type: string, description: For `set`.}
                other_domains: {$ref: "#/components/schemas/Texts"}
                fold_path_case: {type: boolean, description: For `set`.}
      responses:
        "202": {$ref: "#/components/responses/Rebuild"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      summary: Cancels the rebuilds that have not switched yet
      x-needs: admin
      parameters:
        - {name: site, in: query, description: Only the one that this site is in., schema: {type: string}}
      responses:
        "200":
          description: Those that were cancelled.
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows: {type: array, items: {$ref: "#/components/schemas/Rebuild"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/rebuilds/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: Says how far a rebuild has come
      x-needs: admin
      responses:
        "200": {$ref: "#/components/responses/Rebuild"}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    Rebuild:
      description: The job. One that has nothing to do is done, and has no id.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Rebuild"}}
  schemas:
    Policy:
      type: object
      additionalProperties: false
      description: An age is hours (`72h`), days (`30d`) or `never`, from the end of an index's period.
      properties:
        raw.keep: {type: string}
        5min.keep: {type: string}
        5min.warm: {type: string}
        5min.cold: {type: string}
        1day.warm: {type: string}
        1day.cold: {type: string}
        replicas: {type: string, description: "`auto`, or 0 to 5."}
    RebuildAction: {type: string, enum: [rebuild, set, isolate, share, rollback, drop]}
    Rebuild:
      type: object
      additionalProperties: false
      required: [action, state, sites, verified, days_left]
      properties:
        id: {type: string}
        action: {$ref: "#/components/schemas/RebuildAction"}
        state: {type: string, enum: [building, switched, done, failed]}
        sites: {$ref: "#/components/schemas/Count"}
        verified: {$ref: "#/components/schemas/Count"}
        days_left: {$ref: "#/components/schemas/Count"}
        problem: {type: string, description: "Why it failed, or what holds it up."}
    Status:
      type: object
      additionalProperties: false
      required: [lanes, dirty_buckets, rejected_events, engine, tiers, customers, sites, rebuilds, warnings]
      properties:
        lanes:
          type: array
          items:
            type: object
            properties:
              name: {type: string, enum: [live, backfill]}
              records: {$ref: "#/components/schemas/Count"}
              lag_secs: {type: number}
        dirty_buckets: {$ref: "#/components/schemas/Count"}
        rejected_events: {$ref: "#/components/schemas/Count"}
        engine:
          type: object
          properties:
            name: {type: string}
            health: {type: string, enum: [green, yellow, red, unreachable]}
            shards: {$ref: "#/components/schemas/Count"}
            max_shards: {$ref: "#/components/schemas/Count"}
        tiers:
          type: array
          items:
            type: object
            properties:
              name: {type: string, enum: [raw, hot, warm, cold]}
              nodes: {$ref: "#/components/schemas/Count"}
              free_bytes: {$ref: "#/components/schemas/Count"}
              indices: {$ref: "#/components/schemas/Count"}
              shards: {$ref: "#/components/schemas/Count"}
              bytes: {$ref: "#/components/schemas/Count"}
        customers:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              sites: {$ref: "#/components/schemas/Count"}
              isolated: {type: boolean}
              should_isolate: {type: boolean}
              indices: {$ref: "#/components/schemas/Count"}
              shards: {$ref: "#/components/schemas/Count"}
              bytes: {$ref: "#/components/schemas/Count"}
        sites:
          type: array
          items:
            type: object
            properties:
              domain: {type: string}
              indices: {type: string}
              dirty_buckets: {$ref: "#/components/schemas/Count"}
              others: {$ref: "#/components/schemas/Texts"}
              events: {type: object, description: "Accepted, skipped and rejected by this server, with the latest reasons."}
        rebuilds: {type: array, items: {$ref: "#/components/schemas/Rebuild"}}
        warnings: {$ref: "#/components/schemas/Texts"}
