# frozen_string_literal: true

require "rbconfig"

require_relative "../boot/engine"

module Pf2c
  module CLI
    # The variables that have every Ruby of a command load one file of lib/pf2c/preload.
    module Preload
      DIRECTORY = File.expand_path("../preload", __dir__.to_s)

      class << self
        def environment(name)
          engine = $LOADED_FEATURES.find { |feature| File.basename(feature) == "pf2c.so" }
          requiring(name).merge("PF2C_ENGINE" => engine,
                                "PF2C_RUBY" => "#{RUBY_ENGINE} #{RUBY_VERSION} #{RbConfig::CONFIG["prefix"]}")
        end

        private

        # A path in RUBYOPT cannot hold a space. Only then is RUBYLIB used, because programs reset it more often.
        def requiring(name)
          return { "RUBYOPT" => joined("RUBYOPT", "-r#{DIRECTORY}/#{name}", " ") } unless DIRECTORY.b.match?(/\s/)

          { "RUBYOPT" => joined("RUBYOPT", "-r#{name}", " "),
            "RUBYLIB" => joined("RUBYLIB", DIRECTORY, File::PATH_SEPARATOR) }
        end

        def joined(variable, ours, separator) = [ours.b, ENV.fetch(variable, "").b].reject(&:empty?).join(separator)
      end
    end
  end
end
