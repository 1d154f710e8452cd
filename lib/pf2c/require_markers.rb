# frozen_string_literal: true

require "rbconfig"

require_relative "engine"

module Pf2c
  # Puts each file that is loaded on the timeline. Autoload needs nothing of its own, since Ruby calls `require` for it.
  module RequireMarkers
    Labels = Native::Labels
    NESTED_NS = :pf2c_nested_requires_ns
    LIBRARIES = %r{\A(?:.*/gems/(?=[^/]+-\h)|#{Regexp.escape(RbConfig::CONFIG["rubylibdir"].to_s)}/)}
    NO_BASE = /\A\(eval(?: at .*)?\)\z/m
    # `warn(uplevel:)` skips frames of such a file, as do the libraries that look for who required them.
    FILE = "<internal:pf2c>"

    class << self
      def install
        return if @is_installed

        @is_installed = true
        { Kernel => "instance", Kernel.singleton_class => "module" }.each do |owner, kind|
          wrap(owner, :require, "__pf2c_#{kind}_require", "")
          wrap(owner, :require_relative, "__pf2c_#{kind}_require_relative",
               "path = RequireMarkers.resolve(path, ::Kernel.caller_locations(1, 1)&.first)")
        end
      end

      # As Ruby would have, had its caller not been the wrapper.
      def resolve(path, location)
        base = location&.absolute_path || location&.path
        raise LoadError, "cannot infer basepath" if base.nil? || NO_BASE.match?(base.b)

        File.absolute_path(path, File.dirname(base))
      end

      # Gives what #leave needs.
      def enter
        return if Thread.current.frozen?

        outer_ns = Thread.current[NESTED_NS]
        Thread.current[NESTED_NS] = 0
        [Labels.now, outer_ns]
      end

      # `loaded` is nil if the file raised.
      def leave(path, loaded, started, outer_ns)
        total_ns = Labels.now - started
        own_ms = (total_ns - Thread.current[NESTED_NS]) / 1e6
        Thread.current[NESTED_NS] = outer_ns && (outer_ns + total_ns)
        return if loaded == false

        Labels.span("require #{shorten(path)}", started, { self_ms: own_ms.round(1), failed: (true unless loaded) })
      rescue StandardError
        nil # not a path, which Ruby has raised about
      end

      private

      def shorten(path)
        name = File.path(path).delete_suffix(".rb")
        name.start_with?("/") ? name.scrub.sub(LIBRARIES, "").delete_prefix("#{Dir.pwd}/") : name
      end

      # Not by `prepend`: Bundler, Zeitwerk and Bootsnap chain with alias_method, which would then recurse for ever.
      def wrap(owner, name, kept_as, prelude)
        original = owner.instance_method(name)
        original = original.super_method while original && original.owner != owner
        return unless original

        visibility = owner.private_method_defined?(name, false) ? "private" : "public"
        owner.define_method(kept_as, original)
        owner.class_eval(<<~RUBY, FILE, 1) # rubocop:disable Style/EvalWithLocation, Style/DocumentDynamicEvalDefinition
          private :#{kept_as}
          alias_method :#{name}, :#{name} # keeps Ruby from warning of the redefinition
          #{visibility} def #{name}(path)
            #{prelude}
            entry = RequireMarkers.enter
            loaded = #{kept_as}(path)
          ensure
            RequireMarkers.leave(path, loaded, *entry) if entry
          end
        RUBY
      end
    end
  end
  private_constant :RequireMarkers
end
