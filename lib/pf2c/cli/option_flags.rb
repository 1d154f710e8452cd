# frozen_string_literal: true

require_relative "cli"
require_relative "../options/options"

module Pf2c
  module CLI
    # A flag for each option of a recording.
    module OptionFlags
      SHORT = { out: "-o" }.freeze

      class << self
        # What the flags give lands in `keywords`, ready for Options.resolve. `defaults` are a command's own, for help.
        def define(parser, keywords, only: Options::TABLE.keys, defaults: {})
          Options::TABLE.slice(*only).values.reject(&:keyword_only?).each do |option|
            parser.on(*[SHORT[option.name], switch(option), help(option, defaults)].compact) do |value|
              keywords.replace(Options.merge(keywords, { option.name => check(option, value) }))
            rescue ArgumentError => e
              raise UsageError, e.message
            end
          end
        end

        def boolean?(word) = Options::TABLE.each_value.any? { _1.kind == :boolean && flag(_1) == word }

        # The flag that would give the option its value.
        def as_typed(option, options)
          options.public_send(option.name) == false ? flag(option).sub("--", "--no-") : flag(option)
        end

        private

        # The flag is repeated for each label, so it is singular.
        def flag(option) = option.kind == :labels ? "--label" : "--#{option.name.to_s.tr("_", "-")}"

        def switch(option)
          option.kind == :boolean ? flag(option).sub("--", "--[no-]") : "#{flag(option)} #{option.placeholder}"
        end

        def help(option, defaults)
          default = defaults.fetch(option.name, option.default)
          return option.help if default.nil? || option.kind == :labels

          "#{option.help} (default: #{default.is_a?(Float) ? format("%g", default) : default})"
        end

        def check(option, value)
          checker = Options::Checker.new(option, flag(option))
          return checker.check(value) unless option.kind == :labels

          value.include?("=") ? checker.add_labels({}, [checker.split_label(value)]) : checker.parse(value)
        end
      end
    end
  end
end
