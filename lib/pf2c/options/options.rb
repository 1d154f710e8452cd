# frozen_string_literal: true

require_relative "../boot/late"
require_relative "checker"
require_relative "config_file"
require_relative "table"

module Pf2c
  # The options of one recording. A keyword or a flag beats a variable, which beats the file, which beats the default.
  class Options
    OUTPUT = %i[out format rotate_s].freeze

    class << self
      def resolve(keywords, env: ENV, default_config: nil)
        chosen = merge(from_variables(env), from_keywords(keywords))
        path = chosen[:config] || (default_config if default_config && File.exist?(default_config))
        new(path ? merge(from_file(path), chosen) : chosen, keywords.compact.keys.map { _1.to_s.to_sym })
      end

      # Labels merge key by key, and the sum is held to the same limits.
      def merge(lower, higher)
        lower.merge(higher) do |name, low, high|
          name == :labels ? Checker.new(TABLE.fetch(name)).check(low.merge(high)) : high
        end
      end

      # The option that `name` means in a :keyword, a :variable or a :file.
      def find(name, source)
        option = TABLE[key_of(name, source)] or raise ArgumentError, unknown(name, source)
        objection = objection_to(option, source)
        objection ? raise(ArgumentError, "#{spell(option, source)} #{objection}") : option
      end

      private

      def from_keywords(keywords)
        keywords.transform_keys { find(_1.to_s, :keyword) }.compact
                .to_h { |option, value| [option.name, Checker.new(option).check(value)] }
      end

      def from_variables(env)
        env.filter_map do |name, text|
          next unless name.b.start_with?("PF2C_") && !text.to_s.empty? && meant_as_option?(name)

          option = find(name, :variable)
          [option.name, Checker.new(option, option.variable).parse(text)]
        end.to_h
      end

      def from_file(path) = ConfigFile.new(path).read

      # PF2C_ also starts variables that are not options, such as PF2C_PERF_DIR.
      def meant_as_option?(variable)
        key = key_of(variable, :variable)
        return true if TABLE.key?(key)

        Late.require("output/spelling")
        TABLE.each_key.any? { Spelling.one_slip?(key.name, _1.name) }
      end

      def key_of(name, source) = name.b.delete_prefix(source == :variable ? "PF2C_" : "").downcase.tr("-", "_").to_sym

      def spell(option, source) = source == :variable ? option.variable : option.name.to_s

      def objection_to(option, source)
        return "can only be given as a keyword, in Ruby" if option.keyword_only? && source != :keyword

        "cannot be set in a file" if option.name == :config && source == :file
      end

      def unknown(name, source)
        Late.require("output/spelling")
        known = TABLE.values.reject { objection_to(_1, source) }.to_h { [_1.name.to_s, spell(_1, source)] }
        hint = Spelling.hint(key_of(name, source).name, known.keys) { known.fetch(_1) }
        hint = "; the options are #{known.values.join(", ")}" if hint.empty?
        "unknown option #{Output.quoted(name)}#{hint}"
      end
    end

    TABLE.each_key { |name| attr_reader name }

    def initialize(values, keywords)
      @values = values
      @keywords = keywords
      TABLE.each { |name, option| instance_variable_set(:"@#{name}", values.fetch(name, option.default)) }
      if heap_signal && heap_signal == toggle_signal
        raise ArgumentError, "heap_signal and toggle_signal cannot both be #{heap_signal}"
      end

      freeze
    end

    def keyword?(name) = @keywords.include?(name)

    def given?(name) = @values.key?(name)

    # For a recording beside the whole program's, whose output the variables and the file describe.
    def without_configured_output = Options.new(@values.except(*(OUTPUT - @keywords)), @keywords)

    # The variables that give a child process these options. Its parent has read the file, and saves the profile.
    def to_env
      TABLE.except(:threads, :out, :format, :config).to_h do |name, option|
        [option.variable, name == :labels ? escaped_labels : public_send(name).to_s]
      end
    end

    private

    def escaped_labels
      labels.map { |pair| pair.map { |text| text.gsub(/[%,=\s]/) { "%#{_1.unpack1("H2")}" } }.join("=") }.join(",")
    end
  end
  private_constant :Options
end
