# frozen_string_literal: true

RSpec.describe "the names of frames", :programs, :tmpdir do
  def profile(source, **options)
    definitions, work = source.split("# profiled\n")
    arguments = { out: "profile.msgpack", interval_ms: 1, native: false, **options }.inspect
    answer_of("#{definitions}\nPf2c.start(**#{arguments})\n#{work}\nPf2c.stop")
  end

  def text(**) = StringIO.new.tap { Pf2c::Profile.load("profile.msgpack").write(_1, **) }.string

  def top(metric = :cpu) = Pf2c::Profile.load("profile.msgpack").top(metric:, limit: nil)

  # Each caller of `work`, with what led to it, less the C methods.
  def paths_to_work(collapsed)
    collapsed.lines.filter_map { _1[/\A<main>;(.*);Object#work\b/, 1]&.gsub(/(Array|Kernel|Proc)#\w+;/, "") }.uniq
  end

  let(:kinds) { <<~RUBY }
    def work = (Array.new(50) { Object.new }; burn(4))
    class Shop
      def nested = [1].each { work; [2].each { work } }
      def rescuing; raise "planned"; rescue RuntimeError; work; end
      def self.make(name) = define_method(name) { work; [1].each { work } }
      %i[apples pears].each { make(_1) }
      %i[early late].each { |name| define_method(name) { proc { work } } }
      define_singleton_method(:open) { work }
      alias same_apples apples
    end
    shop = Shop.new
    stored = [shop.early, shop.late]
    # profiled
    5.times { shop.nested; shop.rescuing; shop.same_apples; shop.pears; Shop.open; stored.each(&:call) }
  RUBY

  it "names blocks after their methods, and the methods of define_method as themselves, in time and in objects" do
    profile(kinds, allocations: true, allocation_interval: 1)
    expected = ["Shop#nested;block in Shop#nested", "Shop#rescuing;rescue in Shop#rescuing", "Shop.open",
                "Shop#nested;block in Shop#nested;block (2 levels) in Shop#nested", "Shop#apples", "Shop#pears",
                "Shop#apples;block in Shop#apples", "Shop#pears;block in Shop#pears", "block in Shop#early",
                "block in Shop#late"].map { "Integer#times;block in <main>;#{_1}" }
    expect(paths_to_work(report("--format", "collapsed"))).to match_array(expected)
    expect(paths_to_work(report("--format", "collapsed", "--metric", "objects"))).to match_array(expected)

    expect(top.map(&:name).grep(/Shop/))
      .to match_array(%w[Shop#nested Shop#rescuing Shop#apples Shop#pears Shop.open Shop#early Shop#late])
    expect(text(format: :text)).to include("Shop#nested").and(satisfy { !_1.match?(/ in Shop/) })
  end

  it "keeps the names of blocks and methods that are collected before they are written" do
    profile(<<~RUBY)
      # profiled
      20.times do |round|
        Object.new.tap { _1.instance_eval("define_singleton_method(:made) { [1].each { burn(3) } }", "gone.rb") }.made
        GC.start(full_mark: round.even?)
      end
    RUBY
    expect(stacks.rows.map(&:first).grep(/Object#burn/)).to be_any.and all(include(";made;Array#each;block in made;"))
  end

  it "gives evaluated code its own file and line" do
    profile(<<~'RUBY')
      require "erb"
      PAGE = ERB.new("<h1>\n<% burn(15) %>\n<% [1].each do %>\n<% burn(15) %><% end %>").tap { _1.filename = "page.erb" }
      def render = PAGE.result(binding)
      def configure = Object.new.instance_eval("\nburn(15)", "settings.conf", 40)
      def nameless = eval("burn(15)")
      # profiled
      render; configure; nameless
    RUBY
    expect(report("--group-by", "line", "-n", "all"))
      .to include("page.erb:2 ", "page.erb:4 ", "settings.conf:41 ", "(eval at #{Dir.pwd}/program.rb:5):1 ")
    expect(top.select do
      _1.name == "Object#render"
    end.map { File.basename(_1.file) }).to match_array(%w[program.rb page.erb])
  end

  it "names a compiled template by its path", :any_jit do
    templates = { "_app_views_v__show_html_erb__4075513398327461_120" => "/srv/app/views/v2/show.html.erb",
                  "_app_views_caf__html_erb___4075513398327461_128" => "/srv/app/views/café.html.erb",
                  "__gems_ui_____app_views_nav_erb__4075513398327461_8" => "/gems/ui-1.0/app/views/nav.erb",
                  "__tilt_16" => "/srv/views/index.erb", "_a__1_2" => "a.rb", "b__4075513398327_1" => "b.rb" }
    profile(<<~RUBY)
      #{templates}.each { |name, path| Object.class_eval("def \#{name} = [1].each { burn(15) }", path) }
      # profiled
      #{templates.keys.join("\n")}
    RUBY
    names = %w[app/views/v2/show.html.erb app/views/café.html.erb app/views/nav.erb views/index.erb Object#_a__1_2
               Object#b__4075513398327_1]
    expect(stacks.frames).to include(*names, *names.map { "block in #{_1}" })
  end

  it "cuts a deep stack of blocks in the middle, however it grew" do
    profile(<<~RUBY)
      def descend(depth) = (burn(3) if depth % 100 == 0; [1].each { descend(depth - 1) } if depth > 0)
      # profiled
      descend(800)
    RUBY
    steps = stacks.rows.flat_map { _1.first.split(";").each_cons(2).to_a }.uniq
    expect(steps.flatten).to include("[truncated]")
    expect(steps.select { _1.last == "block in Object#descend" }.map(&:first) - ["[truncated]"]).to eq ["Array#each"]
  end
end
