paths:
  /api/v1/users:
    get:
      summary: Lists the dashboard's users
      x-needs: admin
      responses:
        "200":
          description: The users, by name.
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows: {type: array, items: {$ref: "#/components/schemas/User"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      summary: Adds a user
      x-needs: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, password]
              properties:
                name: {type: string, description: Usually an e-mail address. Letter case is ignored.}
                <<: &settings
                  role: {$ref: "#/components/schemas/Role"}
                  customer: {type: string, description: May be left out if there is only one. An admin has none.}
                  password: {type: string, minLength: 10, maxLength: 72}
      responses:
        "201": &user
          description: The user.
          content:
            application/json: {schema: {$ref: "#/components/schemas/User"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/users/{name}:
    parameters: &name [{name: name, in: path, required: true, schema: {type: string}}]
    patch:
      summary: Changes a user's role, customer or password
      description: A new password ends the user's sessions.
      x-needs: admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: *settings}
      responses:
        "200": *user
        default: {$ref: "#/components/responses/Problem"}
    delete:
      summary: Removes a user
      x-needs: admin
      responses: &done
        "204": {description: Done. Other nodes follow within a second.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/users/{name}/sessions:
    parameters: *name
    delete:
      summary: Signs a user out everywhere
      x-needs: admin
      responses: *done
  /api/v1/sign-in-links:
    post:
      summary: Makes a link that opens the dashboard as the operator, for 30 minutes
      x-needs: admin
      responses:
        "201":
          description: The link.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [path, expires]
                properties:
                  path: {type: string, description: To be put after the server's URL.}
                  expires: {$ref: "#/components/schemas/Time"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Role: {type: string, enum: [viewer, manager, admin]}
    User:
      type: object
      additionalProperties: false
      required: [name, role, created]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        customer: {type: string}
        created: {$ref: "#/components/schemas/Time"}
