# frozen_string_literal: true

require_relative "lib/pf2c/version"

Gem::Specification.new do |spec|
  spec.name = "pf2c"
  spec.version = Pf2c::VERSION
  spec.authors = ["the pf2c authors"]
  spec.summary = "A sampling profiler for CRuby on Linux"
  spec.description = "Records where a Ruby program spends CPU and wall time, in every thread, " \
                     "and reports it as text, as HTML or for other profile viewers."
  spec.license = "MIT"
  spec.required_ruby_version = ">= 3.3"
  spec.requirements = ["make", "to record: a C11 compiler, and msgpack-c, libyaml and zlib with their headers"]
  spec.metadata["rubygems_mfa_required"] = "true"

  spec.files = Dir.glob(%w[exe/* ext/pf2c/*.rb ext/pf2c/**/*.{c,h} lib/**/*.{rb,js,css,html} docs/*.md
                           docs/{guides,reference}/*.md README.md CHANGELOG.md LICENSE.txt], base: __dir__)
  spec.bindir = "exe"
  spec.executables = spec.files.grep(%r{\Aexe/}) { |path| File.basename(path) }
  spec.extensions = ["ext/pf2c/extconf.rb"]

  spec.add_dependency "webrick", "~> 1.8"
end
