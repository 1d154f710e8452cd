# frozen_string_literal: true

task lint: "lint:js"

namespace :lint do
  desc "Check the viewer with Prettier, ESLint and TypeScript"
  task :js do
    scripts = Dir["lib/pf2c/viewer/*.js", "{bench,spec}/**/*.mjs", "eslint.config.mjs"]
    sh "node_modules/.bin/prettier", "--log-level=warn", "--check", *scripts, *Dir["lib/pf2c/viewer/*.css"],
       verbose: false
    sh "node_modules/.bin/eslint", *scripts, verbose: false
    sh "node_modules/.bin/tsc"
  end
end
