paths:
  /api/v1/sites:
    get:
      summary: Lists the sites that the key is for
      x-needs: any
      responses:
        "200":
          description: The sites, by domain.
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows: {type: array, items: {$ref: "#/components/schemas/Site"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      summary: Adds a site
      x-needs: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [domain]
              properties:
                domain: {type: string}
                timezone: {type: string, default: UTC, description: An IANA name.}
                customer: {type: string, default: default, description: Created if it is new.}
                other_domains: {$ref: "#/components/schemas/Texts"}
                fold_path_case: {type: boolean, description: Makes /News and /news one page.}
      responses:
        "201": {$ref: "#/components/responses/Site"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}:
    parameters: [{$ref: "#/components/parameters/site"}]
    get:
      summary: Describes a site
      x-needs: any
      responses:
        "200": {$ref: "#/components/responses/Site"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      summary: Removes a site, with its keys and its data
      x-needs: admin
      responses:
        "204": {description: Removed.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/customers:
    get:
      summary: Lists customers
      x-needs: admin
      responses:
        "200":
          description: The customers, by name.
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows: {type: array, items: {$ref: "#/components/schemas/Customer"}}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    Site:
      description: The site.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Site"}}
  schemas:
    Site:
      type: object
      additionalProperties: false
      required: [domain, timezone, customer, created]
      properties:
        domain: {type: string}
        timezone: {type: string}
        customer: {type: string}
        other_domains: {$ref: "#/components/schemas/Texts"}
        fold_path_case: {type: boolean}
        created: {$ref: "#/components/schemas/Time"}
    Customer:
      type: object
      additionalProperties: false
      required: [name, sites, isolated, created]
      properties:
        name: {type: string}
        sites: {$ref: "#/components/schemas/Texts"}
        isolated: {type: boolean, description: Whether it has indices of its own.}
        retention_days: {type: integer, description: Absent if events are kept for ever.}
        created: {$ref: "#/components/schemas/Time"}
