# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../output/output"

module Pf2c
  class Options
    # The options in a YAML file. libyaml is called from C, so that Psych is not loaded into the profiled program.
    class ConfigFile
      def initialize(path)
        @path = path
        @values = {}
        @lines = {}
      end

      def read
        bytes = first_bytes(Native::MAX_CONFIG_BYTES + 1)
        line, problem = Native.each_config_entry(bytes) { |at, nested, key, value| add(at, nested, key, value) }
        problem ? refuse(line, problem) : @values
      rescue SystemCallError => e
        raise ArgumentError, "cannot read the config file #{Output.printable(@path)}: #{Output.reason(e)}"
      end

      private

      # A pipe may be waiting for another thread, which needs the GVL.
      def first_bytes(count)
        Native::Paths.kind(@path) == :file ? Native::Paths.read(@path, count) : File.binread(@path, count) || ""
      end

      # A value is text, nil, :mapping or :list. Only the labels can be a mapping, so a nested entry is a label.
      def add(line, nested, key, value)
        nested ? add_label(key, value) : add_option(line, Options.find(key, :file), value)
      rescue ArgumentError => e
        refuse(line, e.message)
      end

      def add_option(line, option, value)
        name = option.name
        raise ArgumentError, "#{name} is already set on line #{@lines[name]}" if @lines.key?(name)

        @lines[name] = line
        return if value.nil? || (name == :labels && value == :mapping)

        checker = Checker.new(option)
        @values[name] = value.is_a?(String) ? checker.parse(value) : checker.refuse("a #{value}")
      end

      def add_label(key, value)
        checker = Checker.new(TABLE.fetch(:labels))
        checker.complain("#{Output.quoted(key)} has no value") if value.nil?
        checker.refuse("one that holds a #{value}") if value.is_a?(Symbol)
        @values[:labels] = checker.add_labels(@values[:labels] || {}, [[key, value]])
      end

      def refuse(line, problem)
        raise ArgumentError, "#{Output.printable(@path)}#{":#{line}" if line}: #{Output.printable(problem)}"
      end
    end
  end
end
