paths:
  /api/v1/imports:
    post:
      summary: Imports one file of history
      description: >-
        The body is the file, of any length, plain or in gzip, zstd or bzip2. A line that names a site goes to that site, if the key
        may write to it. After an error the problem document also has the members of an outcome: 400 if the file
        cannot be read or every line is bad, 409 if it reaches a day that is counted from another source.
        Reports include the events after `POST /sync`.
      x-needs: write
      parameters:
        - {name: site, in: query, description: "The site of lines that name none. With the admin token, it is added if it is new.", schema: {type: string}}
        - {name: timezone, in: query, description: Of a site that is added., schema: {type: string, default: UTC}}
        - {name: id, in: query, description: "Files with one id are one import, and are undone together.", schema: {type: string, pattern: "^[A-Za-z0-9._-]{1,100}$"}}
        - {name: format, in: query, description: The default is what the file looks like., schema: {type: string, enum: [json, csv, log, caddy, parsely]}}
        - {name: date_order, in: query, description: How to read dates such as 01/02/2024., schema: {type: string, enum: [dmy, mdy]}}
        - {name: until, in: query, description: "Leaves out what is later: a date in the site's zone, included, or an instant, excluded.", schema: {type: string}}
        - {name: allow_overlap, in: query, description: Adds to days that are counted from another source., schema: {type: boolean}}
        - {name: dry_run, in: query, description: "Adds nothing, and shows how the first lines are read.", schema: {type: boolean}}
      requestBody:
        required: true
        content:
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        "202":
          description: The imported events are durable.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ImportOutcome"}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      summary: Lists the imports of the sites that the key is for
      x-needs: any
      parameters: &onlySite
        - {name: site, in: query, description: Only in this site., schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Imports"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/imports/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    delete:
      summary: Undoes an import
      description: Events that another import brought too stay, and so does page metadata. Reports follow after `POST /sync`.
      x-needs: admin
      parameters: *onlySite
      responses:
        "202": {$ref: "#/components/responses/Imports"}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    Imports:
      description: A row for each import and site.
      content:
        application/json:
          schema:
            type: object
            required: [rows]
            properties:
              rows:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [id, site, formats, first, last]
                  properties:
                    id: {type: string}
                    site: {type: string}
                    formats: {$ref: "#/components/schemas/Texts"}
                    first: {$ref: "#/components/schemas/Time"}
                    last: {$ref: "#/components/schemas/Time"}
  schemas:
    ImportOutcome:
      type: object
      additionalProperties: false
      required: [id, imported, pages, skipped, rejected, sites, skip_reasons, rejections]
      properties:
        id: {type: string}
        format: {type: string}
        new_site: {type: string, description: "The site that was added, or in a dry run would be."}
        imported: {type: integer, description: "Includes events that the site had already, which still count once."}
        pages: {type: integer, description: An export's lines that only describe a page.}
        skipped: {$ref: "#/components/schemas/Count"}
        rejected: {$ref: "#/components/schemas/Count"}
        sites: {type: object, description: Imported events by site., additionalProperties: {$ref: "#/components/schemas/Count"}}
        skip_reasons: {type: object, additionalProperties: {$ref: "#/components/schemas/Count"}}
        private_addresses: {type: integer, description: Imported events whose visitor is known only by a private address.}
        rejections: {$ref: "#/components/schemas/Receipt/properties/rejected"}
        preview:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [line]
            properties:
              line: {type: integer}
              skipped: {type: string}
              rejected: {type: string}
              site: {type: string}
              ts: {$ref: "#/components/schemas/Time"}
              action: {type: string}
              url: {type: string}
              referrer: {type: string}
              metas: {type: object}
