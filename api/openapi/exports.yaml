paths:
  /api/v1/sites/{site}/export:
    parameters: [{$ref: "#/components/parameters/site"}]
    get:
      summary: Gives the site's events, as JSON Lines that import back to the same reports
      description: >-
        Events are in time order, and a page's metadata is on its first. Described pages that have no event follow,
        with the action `metas`. An error after the first byte breaks the connection.
      x-needs: read
      parameters:
        - {name: from, in: query, description: "A date in the site's zone, or an RFC 3339 instant.", schema: {type: string}}
        - {name: until, in: query, description: "A date, included, or an instant, excluded.", schema: {type: string}}
        - {name: visitor, in: query, description: "Only this visitor's events, without metadata.", schema: {type: string}}
        - {name: part, in: query, description: "`events` has no metadata, and `pages` nothing else.", schema: {type: string, enum: [all, events, pages], default: all}}
        - {name: gzip, in: query, description: "A gzip file, whose checksum proves it whole.", schema: {type: boolean}}
      responses:
        "200":
          description: The lines.
          content:
            application/x-ndjson: {schema: {type: string}}
            application/gzip: {schema: {type: string, format: binary}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/export/days:
    parameters: [{$ref: "#/components/parameters/site"}]
    get:
      summary: Lists the UTC days that have events, for an incremental export
      x-needs: read
      responses:
        "200":
          description: The days.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [site, archive, kept_from, days]
                properties:
                  site: {type: string}
                  archive: {type: string, description: "Differs for a site that was removed and added again, whose revisions start anew."}
                  kept_from: {type: string, format: date, description: The first day within the customer's retention.}
                  days: {type: object, description: "Each date's revision, which changes with its events.", additionalProperties: {type: integer}}
        default: {$ref: "#/components/responses/Problem"}
