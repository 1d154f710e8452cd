# frozen_string_literal: true

require_relative "../errors"
require_relative "platform"
require_relative "../version"

if !Pf2c.supported?
  require_relative "unsupported"
elsif !Pf2c.const_defined?(:Native, false) # under `pf2c record` it is loaded already
  # A checkout holds one build for each version of Ruby.
  built_here = File.expand_path("../#{RUBY_VERSION[/\A\d+\.\d+/]}/pf2c.so", __dir__.to_s)
  require File.exist?(built_here) ? built_here : "pf2c/pf2c"
end
