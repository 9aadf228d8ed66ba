<ContentType name="TYPE_NAME" parentType="GenericContent" handler="SenseNet.ContentRepository.GenericContent" xmlns="http://schemas.sensenet.com/SenseNet/ContentRepository/ContentTypeDefinition">
  <!-- The same type as in specimen.toml. -->
  <Fields>
    <Field name="SpecimenLine" type="ShortText">
      <Configuration><MaxLength>40</MaxLength></Configuration>
    </Field>
    <Field name="SpecimenText" type="LongText" />
    <Field name="SpecimenHtml" type="RichText" />
    <Field name="SpecimenCount" type="Integer">
      <Configuration><MinValue>-100</MinValue><MaxValue>1000</MaxValue></Configuration>
    </Field>
    <Field name="SpecimenAmount" type="Number" />
    <Field name="SpecimenFlag" type="Boolean" />
    <Field name="SpecimenMoment" type="DateTime">
      <Configuration><DateTimeMode>DateAndTime</DateTimeMode></Configuration>
    </Field>
    <Field name="SpecimenColour" type="Choice">
      <Configuration>
        <AllowMultiple>false</AllowMultiple>
        <Options><Option value="r">Red</Option><Option value="g">Green</Option></Options>
      </Configuration>
    </Field>
    <Field name="SpecimenColours" type="Choice">
      <Configuration>
        <AllowMultiple>true</AllowMultiple>
        <AllowExtraValue>true</AllowExtraValue>
        <Options><Option value="r">r</Option><Option value="g">g</Option><Option value="b">b</Option></Options>
      </Configuration>
    </Field>
    <Field name="SpecimenOwner" type="Reference">
      <Configuration><AllowMultiple>false</AllowMultiple><AllowedTypes><Type>User</Type></AllowedTypes></Configuration>
    </Field>
    <Field name="SpecimenRelated" type="Reference">
      <Configuration><AllowMultiple>true</AllowMultiple></Configuration>
    </Field>
    <Field name="SpecimenPreset" type="ShortText">
      <Configuration><DefaultValue>preset</DefaultValue></Configuration>
    </Field>
  </Fields>
</ContentType>
