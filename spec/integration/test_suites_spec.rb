# frozen_string_literal: true

RSpec.describe "The integrations for tests", :once, :programs, :tmpdir do
  def copy(name) = FileUtils.cp(File.join(Programs::ROOT, "spec/fixtures/services", name), name)

  # What it prints, but for its times.
  def suite(*arguments, env: {})
    result = run(RbConfig.ruby, "-I", File.join(Programs::ROOT, "lib"), *arguments,
                 env: { "PF2C_OUT" => "profile.msgpack", "MT_CPU" => "2", "MT_NO_PLUGINS" => "1", **env })
    [result.status.exitstatus, result.errors, result.output.sub(/^Finished in .*/, "")]
  end

  def steps(markers) = markers.map { "#{_1.name} #{_1.data[/widget_\w+\.rb:(\d+)/, 1]}" }

  describe "pf2c/rspec" do
    def rspec(*flags, ruby: [])
      copy("widget_examples.rb")
      suite(*ruby, Gem.bin_path("rspec-core", "rspec"), *flags, "--seed", "1", "widget_examples.rb")
    end

    it "marks examples, hooks and let, required before or after RSpec, and changes nothing that is printed" do
      plain = rspec
      expect(plain).to match [1, "", /3 examples, 2 failures/]
      [[], %w[-rpf2c/rspec]].each do |early|
        expect(rspec("-r", "pf2c/rspec", ruby: ["-rpf2c/autorun", *early])).to eq plain
        timeline = Timeline.of_file
        slow = timeline.markers(test: "A widget is slow", file: "widget_examples.rb")
        expect(steps(slow)).to eq ["hook around 6", "hook before 11", "let size 17", "hook after 13", "hook around 6",
                                   "test A widget is slow 20"]
        expect(slow.map { |outer| slow.count { outer.covers?(_1) } }).to eq [1, 1, 1, 1, 1, 6]
        expect(steps(timeline.markers(file: "widget_examples.rb")))
          .to include("hook before all 4", "let subject 15", "let method 18")
        expect(timeline.data(test: "A widget is expected to eq 2").values).to include(/status=failed/)
      end
    end
  end

  describe "pf2c/minitest" do
    def minitest(major, *ruby, **env)
      copy("widget_tests.rb")
      status, errors, output = suite(*ruby, "widget_tests.rb", "--seed", "1",
                                     env: { "MINITEST" => "~> #{major}.0", **env })
      # Parallel tests end in any order.
      [status, errors, output.gsub(/^ *\d+\) |^[.EFS]+$/, "").split("\n\n").sort]
    end

    { 5 => [%w[-rpf2c/minitest], {}], 6 => [[], { "REQUIRE_LATE" => "1" }] }.each do |major, (flags, env)|
      it "marks the tests, hooks and let of Minitest #{major}, and changes nothing that is printed" do
        skip "it is not installed" if Gem::Specification.find_all_by_name("minitest", "~> #{major}.0").empty?
        plain = minitest(major)
        expect(plain).to match [1, "", include(/4 runs/)]
        expect(minitest(major, "-rpf2c/autorun", *flags, **env)).to eq plain
        timeline = Timeline.of_file
        of_test = ->(test) { steps(timeline.markers(test:, file: "widget_tests.rb")).grep(/\d\z/) }
        expect(of_test["PlainTest#test_sum"]).to eq ["hook setup 12", "hook teardown 13", "test PlainTest#test_sum 14"]
        expect(of_test["A widget#test_0001_breaks"]).to start_with("hook before 19", "let size 20")
        expect(of_test["RailsTest#test_in_Rails"]).to start_with("hook setup 25", "hook teardown 26")
      end
    end
  end
end
