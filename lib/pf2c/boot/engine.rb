# frozen_string_literal: true

require_relative "../errors"
require_relative "platform"
require_relative "../version"

if !Pf2c.supported?
  require_relative "unsupported"
elsif !Pf2c.const_defined?(:Native, false) # under `pf2c record` it is loaded already
  # A checkout holds one build for each version of Ruby.
  built_here = "#{__dir__}/../#{RUBY_VERSION[/\A\d+\.\d+/]}/pf2c.so"
  require $LOAD_PATH.resolve_feature_path(built_here) ? built_here : "pf2c/pf2c"
end
